-- Times are Unix milliseconds. Columns marked JSON hold the Rust type that is named.

-- Whatever holds blobs: a session or an upload, under its own id.
CREATE TABLE owners (
    id     TEXT PRIMARY KEY,
    tenant TEXT NOT NULL,
    bytes  BIGINT NOT NULL DEFAULT 0 -- of the blobs that it holds
);

-- A key is never used twice, so deleting an object cannot hit a later copy of the same bytes.
CREATE TABLE blobs (
    key    TEXT PRIMARY KEY,
    tenant TEXT NOT NULL,
    digest TEXT NOT NULL,
    bytes  BIGINT NOT NULL,
    UNIQUE (tenant, digest)
);

-- An owner can read exactly the blobs that it holds, and a blob lasts as long as one does.
CREATE TABLE holds (
    owner  TEXT NOT NULL REFERENCES owners (id) ON DELETE CASCADE,
    digest TEXT NOT NULL,
    key    TEXT NOT NULL REFERENCES blobs (key),
    PRIMARY KEY (owner, digest)
);
CREATE INDEX holds_by_key ON holds (key);

-- Objects to delete. One that is being written is listed too, in case its writer dies.
CREATE TABLE garbage (
    key        TEXT PRIMARY KEY,
    not_before BIGINT NOT NULL
);

-- Clients' files, and the skill folders and plugins that are too large for a Harness.
CREATE TABLE uploads (
    id         TEXT PRIMARY KEY REFERENCES owners (id) ON DELETE CASCADE,
    tenant     TEXT NOT NULL,
    filename   TEXT NOT NULL,
    chunks     TEXT,              -- JSON: [checkpoint::Chunk], once it is whole
    outline    TEXT,              -- JSON: what is known of a package without reading it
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
    origin          TEXT,             -- JSON: store::Origin
    stored          BOOLEAN NOT NULL, -- false if its one task had store: false
    share_id        TEXT UNIQUE,
    created_at      BIGINT NOT NULL,
    updated_at      BIGINT NOT NULL,
    deleted         BOOLEAN NOT NULL DEFAULT FALSE, -- unreadable, and about to be purged
    checkpoint_turn BIGINT NOT NULL DEFAULT 0,      -- the number of the last turn in the checkpoint
    checkpoint      TEXT              -- JSON: checkpoint::Root, the latest
);
CREATE INDEX sessions_by_tenant ON sessions (tenant, id) WHERE stored AND NOT deleted;
CREATE INDEX sessions_by_harness ON sessions (harness_id, id) WHERE stored AND NOT deleted;
CREATE INDEX sessions_by_age ON sessions (stored, updated_at);
CREATE INDEX deleted_sessions ON sessions (id) WHERE deleted;

-- The conversation before a session's first turn.
CREATE TABLE recaps (
    session_id TEXT PRIMARY KEY REFERENCES sessions (id) ON DELETE CASCADE,
    text       TEXT NOT NULL
);

-- A session's one Pod. The UID and key are set by the first turn that begins in it.
CREATE TABLE bindings (
    session_id TEXT PRIMARY KEY REFERENCES sessions (id) ON DELETE CASCADE,
    pod_name   TEXT NOT NULL UNIQUE,
    pod_uid    TEXT UNIQUE,
    runner_key TEXT
);

-- That a turn happened, and how it ended. This row outlives the deletion of its response.
CREATE TABLE turns (
    id          TEXT PRIMARY KEY,
    tenant      TEXT NOT NULL,
    session_id  TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    number      BIGINT NOT NULL,  -- in its session, from 1
    task_name   TEXT NOT NULL,
    task_uid    TEXT UNIQUE,
    applied     BOOLEAN NOT NULL, -- by kubectl, not through the API
    imported    BOOLEAN NOT NULL, -- copied from elsewhere, and never run
    stored      BOOLEAN NOT NULL,
    pod_name    TEXT NOT NULL,
    plan        TEXT NOT NULL,    -- JSON: store::Plan
    created_at  BIGINT NOT NULL,
    started_at  BIGINT,
    finished_at BIGINT,
    outcome     TEXT,             -- JSON: link::Outcome
    tokens      TEXT,             -- JSON: provider::Tokens
    deleted     BOOLEAN NOT NULL DEFAULT FALSE, -- a client deleted its response or its session
    settled     BOOLEAN NOT NULL DEFAULT FALSE -- nothing is left to do for it
);
CREATE UNIQUE INDEX one_running_turn_per_session ON turns (session_id) WHERE outcome IS NULL;
CREATE INDEX turns_by_session ON turns (session_id, number);
CREATE INDEX unsettled_turns ON turns (id) WHERE NOT settled;

-- What was said in a turn.
CREATE TABLE responses (
    id          TEXT PRIMARY KEY REFERENCES turns (id) ON DELETE CASCADE,
    hidden      BOOLEAN NOT NULL, -- deleted or not to be stored, and purged once it has ended
    title       TEXT NOT NULL,    -- the start of the prompt
    head        TEXT NOT NULL,    -- JSON: link::Head
    answer      TEXT,             -- the start of the last message
    body        TEXT              -- the final UHP response
);
CREATE INDEX hidden_responses ON responses (id) WHERE hidden;

CREATE TABLE inputs (
    response_id TEXT PRIMARY KEY REFERENCES responses (id) ON DELETE CASCADE,
    secret      TEXT,             -- a secret answer, sealed, until the turn ends
    prompt      TEXT NOT NULL,    -- JSON: link::Prompt
    items       TEXT NOT NULL     -- UHP input items
);

-- The session's files as a turn left them.
CREATE TABLE checkpoints (
    response_id TEXT PRIMARY KEY REFERENCES responses (id) ON DELETE CASCADE,
    changes     TEXT NOT NULL,    -- JSON: store::Changes
    root        TEXT              -- JSON: checkpoint::Root, until it is pruned
);

-- The log of a running turn, from which its fold is rebuilt after a restart.
CREATE TABLE facts (
    response_id TEXT NOT NULL REFERENCES responses (id) ON DELETE CASCADE,
    position    BIGINT NOT NULL,
    fact        TEXT NOT NULL,    -- JSON: link::Fact
    PRIMARY KEY (response_id, position)
);

-- Stored as sent, so that a replay never changes with the operator's version.
CREATE TABLE events (
    response_id     TEXT NOT NULL REFERENCES responses (id) ON DELETE CASCADE,
    sequence_number BIGINT NOT NULL,
    kind            TEXT NOT NULL,
    json            TEXT NOT NULL,
    PRIMARY KEY (response_id, sequence_number)
);

-- How to recognise a repeat of the request that made a turn. It outlives the turn, so that a late
-- repeat never runs a deleted task again.
CREATE TABLE task_requests (
    response_id TEXT PRIMARY KEY,
    tenant      TEXT NOT NULL,
    key         TEXT,             -- the hash of its Idempotency-Key
    fingerprint TEXT,             -- without a key: the hash of the request, until it is answered
    created_at  BIGINT NOT NULL,
    UNIQUE (tenant, key)
);
CREATE INDEX unanswered_requests ON task_requests (fingerprint) WHERE fingerprint IS NOT NULL;
CREATE INDEX task_requests_by_age ON task_requests (created_at);

CREATE TABLE harness_requests (
    tenant      TEXT NOT NULL,
    key         TEXT NOT NULL,    -- the hash of its Idempotency-Key
    fingerprint TEXT NOT NULL,
    name        TEXT NOT NULL,    -- of the Harness
    created     BOOLEAN NOT NULL DEFAULT FALSE,
    created_at  BIGINT NOT NULL,
    PRIMARY KEY (tenant, key)
);

-- The ids of expired sessions and their responses, which UHP tells from ids that never existed.
CREATE TABLE expired (
    id         TEXT PRIMARY KEY,
    tenant     TEXT NOT NULL,
    expired_at BIGINT NOT NULL
);
CREATE INDEX expired_by_age ON expired (expired_at);
