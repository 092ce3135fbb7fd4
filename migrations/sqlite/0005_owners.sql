-- A turn belongs to one replica at a time. Its epoch grows with each move, and fences the earlier owners.
ALTER TABLE turns ADD COLUMN owner TEXT;
ALTER TABLE turns ADD COLUMN epoch BIGINT NOT NULL DEFAULT 0;
-- Of its prompt and its input items.
ALTER TABLE turns ADD COLUMN input_bytes BIGINT NOT NULL DEFAULT 0;

-- The replicas that take turns. Each raises its own count every second.
CREATE TABLE replicas (
    id    TEXT PRIMARY KEY,
    beats BIGINT NOT NULL
);

-- The replica that leads, which is known only while leader_term equals term.
ALTER TABLE leadership ADD COLUMN leader TEXT;
ALTER TABLE leadership ADD COLUMN leader_term BIGINT;
-- Turns from before this time have neither pieces nor blocks, which format 4 cannot read.
ALTER TABLE leadership ADD COLUMN compact_from BIGINT NOT NULL DEFAULT 0;

-- The long texts of a response, each stored once. Events and the body refer to them: see uhp::Text.
CREATE TABLE pieces (
    response_id TEXT NOT NULL REFERENCES responses (id) ON DELETE CASCADE,
    number      BIGINT NOT NULL,
    length      BIGINT NOT NULL, -- before compression
    bytes       BLOB NOT NULL,   -- zstd: a part of a JSON string, without quotes
    PRIMARY KEY (response_id, number)
);

-- The oldest events or facts of a long log, in the place of their rows.
CREATE TABLE blocks (
    response_id TEXT NOT NULL REFERENCES responses (id) ON DELETE CASCADE,
    log         TEXT NOT NULL,   -- 'events' or 'facts'
    last_number BIGINT NOT NULL,
    bytes       BLOB NOT NULL,   -- zstd: a line of number, kind and JSON for each row
    PRIMARY KEY (response_id, log, last_number)
);

-- 'uploaded' until a checkpoint names the blob. Then 'home' if only home folders need it, and otherwise null.
ALTER TABLE holds ADD COLUMN role TEXT;

-- A tenant's storage is the sum of its rows here. Writers only add rows, so they never wait for each other.
CREATE TABLE storage_changes (
    tenant TEXT NOT NULL,
    bytes  BIGINT NOT NULL
);
CREATE INDEX storage_changes_by_tenant ON storage_changes (tenant);
INSERT INTO storage_changes SELECT tenant, SUM(bytes) FROM blobs GROUP BY tenant;

-- Its tenant, and the bytes of its input and, once it has ended, its output. Responses of format 4 have neither.
ALTER TABLE responses ADD COLUMN charged_to TEXT;
ALTER TABLE responses ADD COLUMN stored_bytes BIGINT NOT NULL DEFAULT 0;

CREATE TRIGGER blob_added AFTER INSERT ON blobs BEGIN
    INSERT INTO storage_changes VALUES (NEW.tenant, NEW.bytes);
END;
CREATE TRIGGER blob_removed AFTER DELETE ON blobs BEGIN
    INSERT INTO storage_changes VALUES (OLD.tenant, -OLD.bytes);
END;
CREATE TRIGGER response_added AFTER INSERT ON responses WHEN NEW.charged_to IS NOT NULL BEGIN
    INSERT INTO storage_changes VALUES (NEW.charged_to, NEW.stored_bytes);
END;
CREATE TRIGGER response_grown AFTER UPDATE OF stored_bytes ON responses WHEN NEW.charged_to IS NOT NULL BEGIN
    INSERT INTO storage_changes VALUES (NEW.charged_to, NEW.stored_bytes - OLD.stored_bytes);
END;
CREATE TRIGGER response_removed AFTER DELETE ON responses WHEN OLD.charged_to IS NOT NULL BEGIN
    INSERT INTO storage_changes VALUES (OLD.charged_to, -OLD.stored_bytes);
END;
