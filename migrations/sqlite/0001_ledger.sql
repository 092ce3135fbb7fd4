-- Times are Unix milliseconds. Columns marked JSON hold the Rust type that is named.

CREATE TABLE sessions (
    id         TEXT PRIMARY KEY,
    tenant     TEXT NOT NULL,
    harness    TEXT NOT NULL,
    base       TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    expired_at BIGINT
);

-- A session's one Pod. The UID and key are set by the first turn that begins in it.
CREATE TABLE bindings (
    session_id TEXT PRIMARY KEY REFERENCES sessions (id),
    pod_name   TEXT NOT NULL UNIQUE,
    pod_uid    TEXT,
    runner_key TEXT
);

-- That a turn happened, and how it ended. This row outlives the deletion of its response.
CREATE TABLE turns (
    id          TEXT PRIMARY KEY,
    tenant      TEXT NOT NULL,
    session_id  TEXT NOT NULL REFERENCES sessions (id),
    number      BIGINT NOT NULL,  -- in its session, from 1
    task_name   TEXT NOT NULL,
    task_uid    TEXT UNIQUE,
    applied     BOOLEAN NOT NULL, -- by kubectl, not through the API
    pod_name    TEXT NOT NULL,
    plan        TEXT NOT NULL,    -- JSON: store::Plan
    created_at  BIGINT NOT NULL,
    started_at  BIGINT,
    finished_at BIGINT,
    outcome     TEXT,             -- JSON: link::Outcome
    tokens      TEXT,             -- JSON: provider::Tokens
    deleted     BOOLEAN NOT NULL DEFAULT FALSE, -- a client deleted its response
    settled     BOOLEAN NOT NULL DEFAULT FALSE -- nothing is left to do for it
);
CREATE UNIQUE INDEX one_running_turn_per_session ON turns (session_id) WHERE outcome IS NULL;
CREATE INDEX turns_by_session ON turns (session_id, number);
CREATE INDEX unsettled_turns ON turns (id) WHERE NOT settled;

-- What was said in a turn.
CREATE TABLE responses (
    id          TEXT PRIMARY KEY REFERENCES turns (id),
    hidden      BOOLEAN NOT NULL, -- deleted or not to be stored, and purged once it has ended
    head        TEXT NOT NULL,    -- JSON: link::Head
    answer      TEXT,             -- the start of the last message
    body        TEXT              -- the final UHP response
);
CREATE INDEX hidden_responses ON responses (id) WHERE hidden;

CREATE TABLE inputs (
    response_id TEXT PRIMARY KEY REFERENCES responses (id) ON DELETE CASCADE,
    prompt      TEXT NOT NULL,    -- JSON: link::Prompt
    items       TEXT NOT NULL     -- UHP input items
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
