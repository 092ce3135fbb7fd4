-- migrations/sqlite describes the tables and columns.

-- All others wait behind this migration, so it gives up if it has to wait itself, as for an export.
SET LOCAL lock_timeout = '5s';

-- First, since every write of format 4 begins on this table.
LOCK TABLE leadership IN ACCESS EXCLUSIVE MODE;

ALTER TABLE sessions ADD COLUMN end_user TEXT;
ALTER TABLE sessions ADD COLUMN principal TEXT;
ALTER TABLE sessions ADD COLUMN first_metadata TEXT;
CREATE INDEX sessions_by_user ON sessions (tenant, end_user, id) WHERE end_user IS NOT NULL;

ALTER TABLE uploads ADD COLUMN end_user TEXT;
CREATE INDEX uploads_by_tenant ON uploads (tenant, end_user);

CREATE TABLE session_labels (
    session_id TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    label      TEXT NOT NULL,
    PRIMARY KEY (session_id, label)
);
CREATE INDEX sessions_by_label ON session_labels (label, session_id);

CREATE TABLE detailed_usage (
    key         TEXT UNIQUE,
    tenant      TEXT NOT NULL,
    day         TEXT NOT NULL,
    harness     TEXT NOT NULL,
    model       TEXT NOT NULL,
    end_user    TEXT NOT NULL,
    labels      TEXT NOT NULL,
    calls       BIGINT NOT NULL,
    input       BIGINT NOT NULL,
    output      BIGINT NOT NULL,
    cache_read  BIGINT NOT NULL,
    cache_write BIGINT NOT NULL,
    cost        BIGINT NOT NULL
);
CREATE INDEX detailed_usage_by_day ON detailed_usage (tenant, day);
CREATE INDEX detailed_usage_by_user ON detailed_usage (tenant, end_user, day);

CREATE TABLE transcripts (
    response_id  TEXT PRIMARY KEY REFERENCES responses (id) ON DELETE CASCADE,
    messages     TEXT NOT NULL,
    instructions TEXT NOT NULL
);
CREATE INDEX transcripts_by_messages ON transcripts (messages);

CREATE TABLE deliveries (
    id           TEXT PRIMARY KEY,
    tenant       TEXT NOT NULL,
    response_id  TEXT,
    url          TEXT NOT NULL,
    origin       TEXT NOT NULL,
    receiver     TEXT NOT NULL,
    secret       JSON NOT NULL,
    body         TEXT NOT NULL,
    created_at   BIGINT NOT NULL,
    due_at       BIGINT,
    retry_until  BIGINT NOT NULL,
    attempts     BIGINT NOT NULL DEFAULT 0,
    delivered_at BIGINT,
    last_error   TEXT
);
CREATE INDEX due_deliveries ON deliveries (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX due_deliveries_by_origin ON deliveries (origin, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX deliveries_by_tenant ON deliveries (tenant, id);
CREATE INDEX deliveries_by_response ON deliveries (response_id);
CREATE INDEX deliveries_by_age ON deliveries (retry_until);

CREATE TABLE oauth_tokens (
    key           TEXT PRIMARY KEY,
    sealed        TEXT NOT NULL,
    claimed_until BIGINT NOT NULL,
    updated_at    BIGINT NOT NULL,
    failure       TEXT
);
