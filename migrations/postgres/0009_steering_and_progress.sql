-- migrations/sqlite describes the tables and columns.

-- All others wait behind this migration, so it gives up if it has to wait itself, as for an export.
SET LOCAL lock_timeout = '5s';

-- In the order in which the replicas that are still running write, and before any long work.
LOCK TABLE leadership, turns, responses, sessions IN ACCESS EXCLUSIVE MODE;

ALTER TABLE sessions ADD COLUMN own_title TEXT;
ALTER TABLE sessions ADD COLUMN awaits_input BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE sessions SET awaits_input = TRUE
WHERE (SELECT CAST(outcome AS TEXT) FROM turns WHERE session_id = sessions.id ORDER BY number DESC LIMIT 1)
    = '{"incomplete":"input_required"}';
CREATE FUNCTION note_awaits_input() RETURNS TRIGGER LANGUAGE plpgsql AS $$
DECLARE
    asks BOOLEAN := CAST(NEW.outcome AS TEXT) IS NOT DISTINCT FROM '{"incomplete":"input_required"}';
BEGIN
    UPDATE sessions SET awaits_input = asks WHERE id = NEW.session_id AND awaits_input <> asks;
    RETURN NULL;
END $$;
CREATE TRIGGER turn_added_or_ended AFTER INSERT OR UPDATE OF outcome ON turns
    FOR EACH ROW EXECUTE FUNCTION note_awaits_input();
CREATE INDEX sessions_by_activity ON sessions (tenant, updated_at, id) WHERE stored AND NOT deleted;
CREATE INDEX sessions_awaiting_input ON sessions (tenant, updated_at, id) WHERE awaits_input;
CREATE INDEX sessions_by_origin ON sessions ((origin ->> 'session_id')) WHERE origin IS NOT NULL;

CREATE TABLE request_texts (
    response_id TEXT PRIMARY KEY REFERENCES responses (id) ON DELETE CASCADE,
    text        TEXT
);
INSERT INTO request_texts SELECT id, NULL FROM responses;
-- For the responses that replicas of an earlier release admit during an upgrade.
CREATE FUNCTION note_unread_request() RETURNS TRIGGER LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO request_texts VALUES (NEW.id, NULL) ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;
CREATE TRIGGER response_added AFTER INSERT ON responses FOR EACH ROW EXECUTE FUNCTION note_unread_request();
CREATE INDEX unread_request_texts ON request_texts (response_id) WHERE text IS NULL;

CREATE TABLE messages (
    id          TEXT PRIMARY KEY,
    session_id  TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    number      BIGINT NOT NULL,
    key         TEXT,
    state       TEXT NOT NULL,
    response_id TEXT REFERENCES responses (id) ON DELETE CASCADE,
    error       TEXT,
    created_at  BIGINT NOT NULL,
    sender      JSON NOT NULL,
    text        JSON NOT NULL,
    UNIQUE (session_id, number),
    UNIQUE (session_id, key)
);
CREATE INDEX queued_messages ON messages (session_id, number) WHERE state = 'queued';
CREATE INDEX messages_by_response ON messages (response_id);

ALTER TABLE turns ADD COLUMN progress JSON;

CREATE TABLE timelines (
    response_id TEXT PRIMARY KEY REFERENCES responses (id) ON DELETE CASCADE,
    timeline    JSON NOT NULL
);

CREATE TABLE model_calls (
    id           TEXT PRIMARY KEY,
    response_id  TEXT NOT NULL REFERENCES responses (id) ON DELETE CASCADE,
    tenant       TEXT NOT NULL,
    model        TEXT NOT NULL,
    status       BIGINT,
    created_at   BIGINT NOT NULL,
    ended_at     BIGINT,
    expires_at   BIGINT NOT NULL,
    stored_bytes BIGINT NOT NULL,
    request      BYTEA NOT NULL,
    answer       BYTEA NOT NULL
);
CREATE INDEX model_calls_by_response ON model_calls (response_id, id);
CREATE INDEX model_calls_by_expiry ON model_calls (expires_at);
CREATE FUNCTION count_model_call() RETURNS TRIGGER LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO storage_changes
    VALUES (COALESCE(NEW.tenant, OLD.tenant), COALESCE(NEW.stored_bytes, 0) - COALESCE(OLD.stored_bytes, 0));
    RETURN NULL;
END $$;
CREATE TRIGGER model_call_changed AFTER INSERT OR DELETE OR UPDATE OF stored_bytes ON model_calls
    FOR EACH ROW EXECUTE FUNCTION count_model_call();

CREATE TABLE sign_outs (
    key        TEXT PRIMARY KEY,
    expires_at BIGINT NOT NULL
);
CREATE INDEX sign_outs_by_expiry ON sign_outs (expires_at);
