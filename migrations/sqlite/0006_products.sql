-- What a session's first request said: the end user, the caller, and its metadata as JSON.
ALTER TABLE sessions ADD COLUMN end_user TEXT;
ALTER TABLE sessions ADD COLUMN principal TEXT;
ALTER TABLE sessions ADD COLUMN first_metadata TEXT;
CREATE INDEX sessions_by_user ON sessions (tenant, end_user, id) WHERE end_user IS NOT NULL;

ALTER TABLE uploads ADD COLUMN end_user TEXT;
CREATE INDEX uploads_by_tenant ON uploads (tenant, end_user);

-- For finding sessions by their metadata, and by the users of their later turns.
CREATE TABLE session_labels (
    session_id TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    label      TEXT NOT NULL, -- a hash of the tenant, a key and its value
    PRIMARY KEY (session_id, label)
);
CREATE INDEX sessions_by_label ON session_labels (label, session_id);

-- The part of `usage` that has an end user or labels.
CREATE TABLE detailed_usage (
    key         TEXT UNIQUE,   -- a hash of the next six columns, or null once its user has been erased
    tenant      TEXT NOT NULL,
    day         TEXT NOT NULL,
    harness     TEXT NOT NULL,
    model       TEXT NOT NULL,
    end_user    TEXT NOT NULL, -- empty if there is none
    labels      TEXT NOT NULL, -- a JSON object
    calls       BIGINT NOT NULL,
    input       BIGINT NOT NULL,
    output      BIGINT NOT NULL,
    cache_read  BIGINT NOT NULL,
    cache_write BIGINT NOT NULL,
    cost        BIGINT NOT NULL
);
CREATE INDEX detailed_usage_by_day ON detailed_usage (tenant, day);
CREATE INDEX detailed_usage_by_user ON detailed_usage (tenant, end_user, day);

-- The conversation that a response answered, for a client that sends all of it again. Both are keyed hashes.
CREATE TABLE transcripts (
    response_id  TEXT PRIMARY KEY REFERENCES responses (id) ON DELETE CASCADE,
    messages     TEXT NOT NULL,
    instructions TEXT NOT NULL
);
CREATE INDEX transcripts_by_messages ON transcripts (messages);

-- Webhooks, sent or not. They outlive their sessions.
CREATE TABLE deliveries (
    id           TEXT PRIMARY KEY,
    tenant       TEXT NOT NULL,
    response_id  TEXT,
    url          TEXT NOT NULL,
    origin       TEXT NOT NULL,   -- a hash of the tenant and the URL's origin
    receiver     TEXT NOT NULL,   -- a hash of the tenant and the URL without its query
    secret       TEXT NOT NULL,   -- JSON: the name and the key of a Secret
    body         TEXT NOT NULL,
    created_at   BIGINT NOT NULL,
    due_at       BIGINT,          -- null once it has been delivered or given up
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

-- What an OAuth server has issued for a harness's MCP servers.
CREATE TABLE oauth_tokens (
    key           TEXT PRIMARY KEY, -- a keyed hash of the tenant, the client and its first credential
    sealed        TEXT NOT NULL,
    claimed_until BIGINT NOT NULL,  -- one replica at a time may ask for new ones
    updated_at    BIGINT NOT NULL,
    failure       TEXT              -- why the latest request for them failed
);
