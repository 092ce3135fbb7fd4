-- The id of the environment that its latest turn had.
ALTER TABLE sessions ADD COLUMN environment TEXT;

-- It holds the blobs of its source. Those of a version are held by the owner `<id>/<version>`.
CREATE TABLE environments (
    id         TEXT PRIMARY KEY REFERENCES owners (id) ON DELETE CASCADE,
    tenant     TEXT NOT NULL,
    slug       TEXT NOT NULL,
    settings   TEXT NOT NULL, -- JSON
    definition TEXT,          -- if a harness's manifest defines it, a hash of what was last built from that
    active     BIGINT,        -- the version that new sessions get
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
    chunks         TEXT,     -- JSON. A folder has none.
    PRIMARY KEY (environment_id, path)
);

-- Which files lie in which pack, so that a pack is released with its last file.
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
    turn_id        TEXT NOT NULL UNIQUE, -- the turn that runs it
    started_at     BIGINT NOT NULL,
    finished_at    BIGINT,
    error          TEXT,
    files          BIGINT NOT NULL DEFAULT 0,
    bytes          BIGINT NOT NULL DEFAULT 0,
    package_count  BIGINT NOT NULL DEFAULT 0,
    root           TEXT,                 -- JSON: a checkpoint whose workspace is the version
    packages       TEXT,                 -- JSON
    log            TEXT,
    PRIMARY KEY (environment_id, version)
);
CREATE UNIQUE INDEX one_running_build_per_environment ON environment_builds (environment_id) WHERE finished_at IS NULL;

-- UHP's memories. The table `memories` has the built-in engine's facts from before, until each shelf is next used.
CREATE TABLE memory_nodes (
    id           TEXT PRIMARY KEY,
    tenant       TEXT NOT NULL,
    parent_id    TEXT,
    key          TEXT UNIQUE,   -- a hash of the idempotency key that made it, or the name of its shelf
    name         TEXT NOT NULL,
    description  TEXT NOT NULL,
    restricted   BOOLEAN NOT NULL,
    creator      TEXT NOT NULL, -- a principal
    end_user     TEXT,          -- if it is that user's
    session_id   TEXT REFERENCES sessions (id) ON DELETE CASCADE, -- if it is that session's alone
    record_count BIGINT NOT NULL DEFAULT 0,                       -- of the active ones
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
    for_agents BOOLEAN NOT NULL, -- its principal is an agent, or a group that has agents
    privileges TEXT NOT NULL,    -- JSON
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

-- One version of a record.
CREATE TABLE memory_records (
    number         INTEGER PRIMARY KEY, -- grows with time
    id             TEXT NOT NULL,
    version        BIGINT NOT NULL,
    memory_id      TEXT NOT NULL REFERENCES memory_nodes (id) ON DELETE CASCADE,
    tenant         TEXT NOT NULL,
    kind           TEXT NOT NULL,
    superseded     BOOLEAN NOT NULL DEFAULT FALSE,
    forgotten      BOOLEAN NOT NULL DEFAULT FALSE,
    importance     BIGINT NOT NULL,
    end_user       TEXT,                -- if that user, or a turn of theirs, wrote it
    written_at     BIGINT NOT NULL,
    invalidated_at BIGINT,
    expires_at     BIGINT,
    bytes          BIGINT NOT NULL,     -- of its body
    stored_bytes   BIGINT NOT NULL,     -- with its terms
    body           TEXT NOT NULL,       -- JSON
    UNIQUE (id, version)
);
CREATE INDEX memory_records_by_memory ON memory_records (memory_id, number);
CREATE INDEX memory_records_by_user ON memory_records (tenant, end_user) WHERE end_user IS NOT NULL;
CREATE INDEX memory_records_by_expiry ON memory_records (expires_at) WHERE expires_at IS NOT NULL;

CREATE TRIGGER memory_record_added AFTER INSERT ON memory_records BEGIN
    INSERT INTO storage_changes VALUES (NEW.tenant, NEW.stored_bytes);
END;
CREATE TRIGGER memory_record_removed AFTER DELETE ON memory_records BEGIN
    INSERT INTO storage_changes VALUES (OLD.tenant, -OLD.stored_bytes);
END;

-- The search index. Neither database's own can read only the newest records that have a word.
CREATE TABLE memory_terms (
    term   BIGINT NOT NULL, -- a hash of the memory's id and of a word or an attribute
    number BIGINT NOT NULL REFERENCES memory_records (number) ON DELETE CASCADE,
    PRIMARY KEY (term, number)
) WITHOUT ROWID;
CREATE INDEX memory_terms_by_record ON memory_terms (number, term);

-- Each reference that a record has ever had, so that it can be followed backwards.
CREATE TABLE memory_links (
    record_id        TEXT NOT NULL,
    rel              TEXT NOT NULL,
    target_id        TEXT NOT NULL,
    target_memory_id TEXT NOT NULL,
    memory_id        TEXT NOT NULL,
    number           BIGINT NOT NULL REFERENCES memory_records (number) ON DELETE CASCADE, -- the first version that had it
    PRIMARY KEY (record_id, rel, target_id, target_memory_id)
);
CREATE INDEX memory_links_by_target ON memory_links (target_id, rel);
CREATE INDEX memory_links_by_version ON memory_links (number);

-- The owner of a file in a record. It is garbage once it has no version.
CREATE TABLE memory_files (
    owner  TEXT PRIMARY KEY REFERENCES owners (id) ON DELETE CASCADE,
    number BIGINT REFERENCES memory_records (number) ON DELETE SET NULL
);
CREATE INDEX memory_files_by_version ON memory_files (number);
