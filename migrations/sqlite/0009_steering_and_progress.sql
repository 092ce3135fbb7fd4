-- The title that a user has given it.
ALTER TABLE sessions ADD COLUMN own_title TEXT;
-- Its latest turn ended on a question. Triggers keep it, so that it also holds for an earlier release's writes.
ALTER TABLE sessions ADD COLUMN awaits_input BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE sessions SET awaits_input = TRUE
WHERE (SELECT outcome ->> 'incomplete' FROM turns WHERE session_id = sessions.id ORDER BY number DESC LIMIT 1) = 'input_required';
CREATE TRIGGER turn_added AFTER INSERT ON turns BEGIN
    UPDATE sessions SET awaits_input = FALSE WHERE id = NEW.session_id AND awaits_input;
END;
CREATE TRIGGER turn_asked AFTER UPDATE OF outcome ON turns WHEN NEW.outcome ->> 'incomplete' = 'input_required' BEGIN
    UPDATE sessions SET awaits_input = TRUE WHERE id = NEW.session_id;
END;
CREATE INDEX sessions_by_activity ON sessions (tenant, updated_at, id) WHERE stored AND NOT deleted;
CREATE INDEX sessions_awaiting_input ON sessions (tenant, updated_at, id) WHERE awaits_input;
CREATE INDEX sessions_by_origin ON sessions (origin ->> 'session_id') WHERE origin IS NOT NULL;

-- What the user said in a turn, in lower case, for searching sessions.
CREATE TABLE request_texts (
    response_id TEXT PRIMARY KEY REFERENCES responses (id) ON DELETE CASCADE,
    text        TEXT -- NULL for an earlier response, until the leader has read its input
);
INSERT INTO request_texts SELECT id, NULL FROM responses;
CREATE INDEX unread_request_texts ON request_texts (response_id) WHERE text IS NULL;

-- What a user has added to a running task.
CREATE TABLE messages (
    id          TEXT PRIMARY KEY,
    session_id  TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    number      BIGINT NOT NULL,
    key         TEXT,          -- a hash of its Idempotency-Key
    state       TEXT NOT NULL, -- queued, delivered, started or failed
    response_id TEXT REFERENCES responses (id) ON DELETE CASCADE, -- the task that has taken it
    error       TEXT,
    created_at  BIGINT NOT NULL,
    sender      TEXT NOT NULL, -- JSON
    text        TEXT NOT NULL, -- JSON
    UNIQUE (session_id, number),
    UNIQUE (session_id, key)
);
CREATE INDEX queued_messages ON messages (session_id, number) WHERE state = 'queued';
CREATE INDEX messages_by_response ON messages (response_id);

-- JSON: what a running turn was doing when its owner last said so.
ALTER TABLE turns ADD COLUMN progress TEXT;

-- Where the time and the money of a turn that has ended went.
CREATE TABLE timelines (
    response_id TEXT PRIMARY KEY REFERENCES responses (id) ON DELETE CASCADE,
    timeline    TEXT NOT NULL -- JSON
);

-- The model calls of harnesses that keep them.
CREATE TABLE model_calls (
    id           TEXT PRIMARY KEY,
    response_id  TEXT NOT NULL REFERENCES responses (id) ON DELETE CASCADE,
    tenant       TEXT NOT NULL,
    model        TEXT NOT NULL,
    status       BIGINT, -- the provider's HTTP status
    created_at   BIGINT NOT NULL,
    ended_at     BIGINT,
    expires_at   BIGINT NOT NULL,
    stored_bytes BIGINT NOT NULL,
    request      BLOB NOT NULL, -- zstd, like the answer
    answer       BLOB NOT NULL
);
CREATE INDEX model_calls_by_response ON model_calls (response_id, id);
CREATE INDEX model_calls_by_expiry ON model_calls (expires_at);
CREATE TRIGGER model_call_added AFTER INSERT ON model_calls BEGIN
    INSERT INTO storage_changes VALUES (NEW.tenant, NEW.stored_bytes);
END;
CREATE TRIGGER model_call_grown AFTER UPDATE OF stored_bytes ON model_calls BEGIN
    INSERT INTO storage_changes VALUES (NEW.tenant, NEW.stored_bytes - OLD.stored_bytes);
END;
CREATE TRIGGER model_call_removed AFTER DELETE ON model_calls BEGIN
    INSERT INTO storage_changes VALUES (OLD.tenant, -OLD.stored_bytes);
END;

-- The cookies that have been signed out and have not expired yet.
CREATE TABLE sign_outs (
    key        TEXT PRIMARY KEY,
    expires_at BIGINT NOT NULL
);
CREATE INDEX sign_outs_by_expiry ON sign_outs (expires_at);
