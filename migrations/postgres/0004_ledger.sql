-- The tables of migrations/sqlite, which describes them, as of the same version.

CREATE TABLE owners (
    id     TEXT PRIMARY KEY,
    tenant TEXT NOT NULL,
    bytes  BIGINT NOT NULL DEFAULT 0
);

CREATE TABLE blobs (
    key    TEXT PRIMARY KEY,
    tenant TEXT NOT NULL,
    digest TEXT NOT NULL,
    bytes  BIGINT NOT NULL,
    UNIQUE (tenant, digest)
);

CREATE TABLE holds (
    owner  TEXT NOT NULL REFERENCES owners (id) ON DELETE CASCADE,
    digest TEXT NOT NULL,
    key    TEXT NOT NULL REFERENCES blobs (key),
    PRIMARY KEY (owner, digest)
);
CREATE INDEX holds_by_key ON holds (key);

CREATE TABLE garbage (
    key        TEXT PRIMARY KEY,
    not_before BIGINT NOT NULL
);

CREATE TABLE uploads (
    id         TEXT PRIMARY KEY REFERENCES owners (id) ON DELETE CASCADE,
    tenant     TEXT NOT NULL,
    filename   TEXT NOT NULL,
    chunks     JSON,
    outline    JSON,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX uploads_by_expiry ON uploads (expires_at);

CREATE TABLE sessions (
    id              TEXT PRIMARY KEY REFERENCES owners (id) ON DELETE CASCADE,
    tenant          TEXT NOT NULL,
    harness         TEXT NOT NULL,
    harness_id      TEXT NOT NULL,
    base            TEXT NOT NULL,
    origin          JSON,
    stored          BOOLEAN NOT NULL,
    share_id        TEXT UNIQUE,
    created_at      BIGINT NOT NULL,
    updated_at      BIGINT NOT NULL,
    deleted         BOOLEAN NOT NULL DEFAULT FALSE,
    checkpoint_turn BIGINT NOT NULL DEFAULT 0,
    checkpoint      JSON
);
CREATE INDEX sessions_by_tenant ON sessions (tenant, id) WHERE stored AND NOT deleted;
CREATE INDEX sessions_by_harness ON sessions (harness_id, id) WHERE stored AND NOT deleted;
CREATE INDEX sessions_by_age ON sessions (stored, updated_at);
CREATE INDEX deleted_sessions ON sessions (id) WHERE deleted;

CREATE TABLE recaps (
    session_id TEXT PRIMARY KEY REFERENCES sessions (id) ON DELETE CASCADE,
    text       TEXT NOT NULL
);

CREATE TABLE bindings (
    session_id TEXT PRIMARY KEY REFERENCES sessions (id) ON DELETE CASCADE,
    pod_name   TEXT NOT NULL UNIQUE,
    pod_uid    TEXT UNIQUE,
    runner_key TEXT
);

CREATE TABLE turns (
    id          TEXT PRIMARY KEY,
    tenant      TEXT NOT NULL,
    session_id  TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    number      BIGINT NOT NULL,
    task_name   TEXT NOT NULL,
    task_uid    TEXT UNIQUE,
    applied     BOOLEAN NOT NULL,
    imported    BOOLEAN NOT NULL,
    stored      BOOLEAN NOT NULL,
    pod_name    TEXT NOT NULL,
    plan        JSON NOT NULL,
    created_at  BIGINT NOT NULL,
    started_at  BIGINT,
    finished_at BIGINT,
    outcome     JSON,
    tokens      JSON,
    deleted     BOOLEAN NOT NULL DEFAULT FALSE,
    settled     BOOLEAN NOT NULL DEFAULT FALSE,
    findings    JSON
);
CREATE UNIQUE INDEX one_running_turn_per_session ON turns (session_id) WHERE outcome IS NULL;
CREATE INDEX turns_by_session ON turns (session_id, number);
CREATE INDEX unsettled_turns ON turns (id) WHERE NOT settled;

CREATE TABLE responses (
    id          TEXT PRIMARY KEY REFERENCES turns (id) ON DELETE CASCADE,
    hidden      BOOLEAN NOT NULL,
    title       TEXT NOT NULL,
    head        JSON NOT NULL,
    answer      TEXT,
    body        TEXT
);
CREATE INDEX hidden_responses ON responses (id) WHERE hidden;

CREATE TABLE inputs (
    response_id TEXT PRIMARY KEY REFERENCES responses (id) ON DELETE CASCADE,
    secret      TEXT,
    prompt      JSON NOT NULL,
    items       JSON NOT NULL
);

CREATE TABLE checkpoints (
    response_id TEXT PRIMARY KEY REFERENCES responses (id) ON DELETE CASCADE,
    changes     JSON NOT NULL,
    root        JSON
);

CREATE TABLE facts (
    response_id TEXT NOT NULL REFERENCES responses (id) ON DELETE CASCADE,
    position    BIGINT NOT NULL,
    fact        JSON NOT NULL,
    PRIMARY KEY (response_id, position)
);

CREATE TABLE events (
    response_id     TEXT NOT NULL REFERENCES responses (id) ON DELETE CASCADE,
    sequence_number BIGINT NOT NULL,
    kind            TEXT NOT NULL,
    json            TEXT NOT NULL,
    PRIMARY KEY (response_id, sequence_number)
);

CREATE TABLE task_requests (
    response_id TEXT PRIMARY KEY,
    tenant      TEXT NOT NULL,
    key         TEXT,
    fingerprint TEXT,
    created_at  BIGINT NOT NULL,
    UNIQUE (tenant, key)
);
CREATE INDEX unanswered_requests ON task_requests (fingerprint) WHERE fingerprint IS NOT NULL;
CREATE INDEX task_requests_by_age ON task_requests (created_at);

CREATE TABLE harness_requests (
    tenant      TEXT NOT NULL,
    key         TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    name        TEXT NOT NULL,
    created     BOOLEAN NOT NULL DEFAULT FALSE,
    created_at  BIGINT NOT NULL,
    PRIMARY KEY (tenant, key)
);

CREATE TABLE expired (
    id         TEXT PRIMARY KEY,
    tenant     TEXT NOT NULL,
    expired_at BIGINT NOT NULL
);
CREATE INDEX expired_by_age ON expired (expired_at);

CREATE TABLE memories (
    id         BIGINT PRIMARY KEY,
    shelf      TEXT NOT NULL,
    session_id TEXT REFERENCES sessions (id) ON DELETE CASCADE,
    key        TEXT NOT NULL,
    fact       TEXT NOT NULL,
    importance BIGINT NOT NULL,
    scope      JSON NOT NULL,
    expires_at BIGINT,
    words      TSVECTOR GENERATED ALWAYS AS (
        setweight(to_tsvector('english', regexp_replace(key, '[[:punct:]]', ' ', 'g')), 'A')
        || setweight(to_tsvector('english', regexp_replace(fact, '[[:punct:]]', ' ', 'g')), 'B')
    ) STORED,
    UNIQUE (shelf, key)
);
CREATE INDEX memories_by_session ON memories (session_id) WHERE session_id IS NOT NULL;
CREATE INDEX memories_by_expiry ON memories (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE usage (
    tenant      TEXT NOT NULL,
    day         TEXT NOT NULL,
    harness     TEXT NOT NULL,
    model       TEXT NOT NULL,
    calls       BIGINT NOT NULL,
    input       BIGINT NOT NULL,
    output      BIGINT NOT NULL,
    cache_read  BIGINT NOT NULL,
    cache_write BIGINT NOT NULL,
    cost        BIGINT NOT NULL,
    PRIMARY KEY (tenant, day, harness, model)
);

CREATE TABLE leadership (
    term            BIGINT NOT NULL,
    exporting_until BIGINT NOT NULL
);
INSERT INTO leadership VALUES (0, 0);

CREATE TABLE inbox (
    response_id TEXT NOT NULL REFERENCES responses (id) ON DELETE CASCADE,
    id          TEXT NOT NULL,
    facts       JSON,
    PRIMARY KEY (response_id, id)
);

CREATE TABLE admissions (
    tenant      TEXT NOT NULL,
    admitted_at BIGINT NOT NULL
);
CREATE INDEX admissions_by_time ON admissions (tenant, admitted_at);

CREATE INDEX running_turns ON turns (tenant) WHERE outcome IS NULL;
