-- migrations/sqlite describes the tables and columns. Replicas of format 4 keep running on this schema, so no new
-- column has a name that would be ambiguous in one of their joins.

-- All others wait behind this migration, so it gives up if it has to wait itself, as for an export.
SET LOCAL lock_timeout = '5s';

-- First, since every write of format 4 begins on this table.
ALTER TABLE leadership
    ADD COLUMN leader TEXT,
    ADD COLUMN leader_term BIGINT,
    ADD COLUMN compact_from BIGINT NOT NULL DEFAULT 0;
-- An hour for the replicas of format 4 to go, if there have been any.
UPDATE leadership SET compact_from = (EXTRACT(EPOCH FROM now()) + 3600) * 1000 WHERE term > 0;

ALTER TABLE turns
    ADD COLUMN owner TEXT,
    ADD COLUMN epoch BIGINT NOT NULL DEFAULT 0,
    ADD COLUMN input_bytes BIGINT NOT NULL DEFAULT 0;
ALTER TABLE responses ADD COLUMN charged_to TEXT, ADD COLUMN stored_bytes BIGINT NOT NULL DEFAULT 0;
ALTER TABLE holds ADD COLUMN role TEXT;

CREATE TABLE replicas (
    id    TEXT PRIMARY KEY,
    beats BIGINT NOT NULL
);

CREATE TABLE pieces (
    response_id TEXT NOT NULL REFERENCES responses (id) ON DELETE CASCADE,
    number      BIGINT NOT NULL,
    length      BIGINT NOT NULL,
    bytes       BYTEA NOT NULL,
    PRIMARY KEY (response_id, number)
);

CREATE TABLE blocks (
    response_id TEXT NOT NULL REFERENCES responses (id) ON DELETE CASCADE,
    log         TEXT NOT NULL,
    last_number BIGINT NOT NULL,
    bytes       BYTEA NOT NULL,
    PRIMARY KEY (response_id, log, last_number)
);

-- Fails the statement, and with it the transaction, of a writer that has lost its term or its lease.
CREATE FUNCTION fence(is_held BOOLEAN) RETURNS BOOLEAN LANGUAGE plpgsql AS $$
BEGIN
    IF is_held IS NOT TRUE THEN
        RAISE EXCEPTION 'another replica has taken over' USING ERRCODE = 'UH001';
    END IF;
    RETURN TRUE;
END $$;

-- A leader of format 4 drives all turns and knows no owners, so the start of its term fences them.
CREATE FUNCTION disown_turns() RETURNS TRIGGER LANGUAGE plpgsql AS $$
BEGIN
    UPDATE turns SET owner = NULL, epoch = epoch + 1 WHERE NOT settled AND owner IS NOT NULL;
    RETURN NULL;
END $$;
CREATE TRIGGER older_leader AFTER UPDATE OF term ON leadership
    FOR EACH ROW WHEN (NEW.leader_term IS DISTINCT FROM NEW.term) EXECUTE FUNCTION disown_turns();

CREATE TABLE storage_changes (
    tenant TEXT NOT NULL,
    bytes  BIGINT NOT NULL
);
CREATE INDEX storage_changes_by_tenant ON storage_changes (tenant);

CREATE FUNCTION count_blob() RETURNS TRIGGER LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO storage_changes VALUES (COALESCE(NEW.tenant, OLD.tenant), COALESCE(NEW.bytes, -OLD.bytes));
    RETURN NULL;
END $$;
CREATE TRIGGER blob_changed AFTER INSERT OR DELETE ON blobs FOR EACH ROW EXECUTE FUNCTION count_blob();
INSERT INTO storage_changes SELECT tenant, SUM(bytes) FROM blobs GROUP BY tenant;

CREATE FUNCTION count_response() RETURNS TRIGGER LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO storage_changes
    SELECT COALESCE(NEW.charged_to, OLD.charged_to), COALESCE(NEW.stored_bytes, 0) - COALESCE(OLD.stored_bytes, 0)
    WHERE COALESCE(NEW.charged_to, OLD.charged_to) IS NOT NULL;
    RETURN NULL;
END $$;
CREATE TRIGGER response_changed AFTER INSERT OR DELETE OR UPDATE OF stored_bytes ON responses
    FOR EACH ROW EXECUTE FUNCTION count_response();
