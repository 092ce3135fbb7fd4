-- migrations/sqlite describes the tables and columns.

-- All others wait behind this migration, so it gives up if it has to wait itself, as for an export.
SET LOCAL lock_timeout = '5s';

-- First, since every write of format 4 begins on this table.
LOCK TABLE leadership IN ACCESS EXCLUSIVE MODE;

ALTER TABLE sessions ADD COLUMN environment TEXT;

CREATE TABLE environments (
    id         TEXT PRIMARY KEY REFERENCES owners (id) ON DELETE CASCADE,
    tenant     TEXT NOT NULL,
    slug       TEXT NOT NULL,
    settings   JSON NOT NULL,
    definition TEXT,
    active     BIGINT,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    UNIQUE (tenant, slug)
);

CREATE TABLE environment_files (
    environment_id TEXT NOT NULL REFERENCES environments (id) ON DELETE CASCADE,
    path           TEXT NOT NULL,
    is_executable  BOOLEAN NOT NULL,
    bytes          BIGINT NOT NULL,
    modified_at    BIGINT NOT NULL,
    chunks         JSON,
    PRIMARY KEY (environment_id, path)
);

CREATE TABLE environment_packs (
    environment_id TEXT NOT NULL,
    path           TEXT NOT NULL,
    pack           TEXT NOT NULL,
    PRIMARY KEY (environment_id, path, pack),
    FOREIGN KEY (environment_id, path) REFERENCES environment_files (environment_id, path) ON DELETE CASCADE
);
CREATE INDEX environment_files_by_pack ON environment_packs (environment_id, pack);

CREATE TABLE environment_builds (
    environment_id TEXT NOT NULL REFERENCES environments (id) ON DELETE CASCADE,
    version        BIGINT NOT NULL,
    turn_id        TEXT NOT NULL UNIQUE,
    started_at     BIGINT NOT NULL,
    finished_at    BIGINT,
    error          TEXT,
    files          BIGINT NOT NULL DEFAULT 0,
    bytes          BIGINT NOT NULL DEFAULT 0,
    package_count  BIGINT NOT NULL DEFAULT 0,
    root           JSON,
    packages       JSON,
    log            TEXT,
    PRIMARY KEY (environment_id, version)
);
CREATE UNIQUE INDEX one_running_build_per_environment ON environment_builds (environment_id) WHERE finished_at IS NULL;

CREATE TABLE memory_nodes (
    id           TEXT PRIMARY KEY,
    tenant       TEXT NOT NULL,
    parent_id    TEXT,
    key          TEXT UNIQUE,
    name         TEXT NOT NULL,
    description  TEXT NOT NULL,
    restricted   BOOLEAN NOT NULL,
    creator      TEXT NOT NULL,
    end_user     TEXT,
    session_id   TEXT REFERENCES sessions (id) ON DELETE CASCADE,
    record_count BIGINT NOT NULL DEFAULT 0,
    deleted      BOOLEAN NOT NULL DEFAULT FALSE,
    created_at   BIGINT NOT NULL,
    updated_at   BIGINT NOT NULL
);
CREATE INDEX memory_nodes_by_parent ON memory_nodes (parent_id, id, end_user);
CREATE INDEX memory_nodes_by_creator ON memory_nodes (tenant, creator, id);
CREATE INDEX memory_nodes_by_user ON memory_nodes (tenant, end_user) WHERE end_user IS NOT NULL;
CREATE INDEX memory_nodes_by_session ON memory_nodes (session_id) WHERE session_id IS NOT NULL;
CREATE INDEX deleted_memory_nodes ON memory_nodes (id) WHERE deleted;

CREATE TABLE memory_grants (
    memory_id  TEXT NOT NULL REFERENCES memory_nodes (id) ON DELETE CASCADE,
    principal  TEXT NOT NULL,
    id         TEXT NOT NULL,
    tenant     TEXT NOT NULL,
    for_agents BOOLEAN NOT NULL,
    privileges JSON NOT NULL,
    PRIMARY KEY (memory_id, principal)
);
CREATE INDEX memory_grants_by_principal ON memory_grants (tenant, principal, memory_id);
CREATE INDEX memory_grants_for_agents ON memory_grants (tenant) WHERE for_agents;

CREATE TABLE harness_memories (
    tenant     TEXT NOT NULL,
    harness    TEXT NOT NULL,
    default_id TEXT,
    observes   BOOLEAN NOT NULL,
    PRIMARY KEY (tenant, harness)
);

CREATE TABLE memory_records (
    number         BIGINT PRIMARY KEY,
    id             TEXT NOT NULL,
    version        BIGINT NOT NULL,
    memory_id      TEXT NOT NULL REFERENCES memory_nodes (id) ON DELETE CASCADE,
    tenant         TEXT NOT NULL,
    kind           TEXT NOT NULL,
    superseded     BOOLEAN NOT NULL DEFAULT FALSE,
    forgotten      BOOLEAN NOT NULL DEFAULT FALSE,
    importance     BIGINT NOT NULL,
    end_user       TEXT,
    written_at     BIGINT NOT NULL,
    invalidated_at BIGINT,
    expires_at     BIGINT,
    bytes          BIGINT NOT NULL,
    stored_bytes   BIGINT NOT NULL,
    body           JSON NOT NULL,
    UNIQUE (id, version)
);
CREATE INDEX memory_records_by_memory ON memory_records (memory_id, number);
CREATE INDEX memory_records_by_user ON memory_records (tenant, end_user) WHERE end_user IS NOT NULL;
CREATE INDEX memory_records_by_expiry ON memory_records (expires_at) WHERE expires_at IS NOT NULL;

CREATE FUNCTION count_memory_record() RETURNS TRIGGER LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO storage_changes VALUES (COALESCE(NEW.tenant, OLD.tenant), COALESCE(NEW.stored_bytes, -OLD.stored_bytes));
    RETURN NULL;
END $$;
CREATE TRIGGER memory_record_changed AFTER INSERT OR DELETE ON memory_records
    FOR EACH ROW EXECUTE FUNCTION count_memory_record();

CREATE TABLE memory_terms (
    term   BIGINT NOT NULL,
    number BIGINT NOT NULL REFERENCES memory_records (number) ON DELETE CASCADE,
    PRIMARY KEY (term, number)
);
CREATE INDEX memory_terms_by_record ON memory_terms (number, term);

CREATE TABLE memory_links (
    record_id        TEXT NOT NULL,
    rel              TEXT NOT NULL,
    target_id        TEXT NOT NULL,
    target_memory_id TEXT NOT NULL,
    memory_id        TEXT NOT NULL,
    number           BIGINT NOT NULL REFERENCES memory_records (number) ON DELETE CASCADE,
    PRIMARY KEY (record_id, rel, target_id, target_memory_id)
);
CREATE INDEX memory_links_by_target ON memory_links (target_id, rel);
CREATE INDEX memory_links_by_version ON memory_links (number);

CREATE TABLE memory_files (
    owner  TEXT PRIMARY KEY REFERENCES owners (id) ON DELETE CASCADE,
    number BIGINT REFERENCES memory_records (number) ON DELETE SET NULL
);
CREATE INDEX memory_files_by_version ON memory_files (number);
