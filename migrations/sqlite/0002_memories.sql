-- What the built-in engine remembers.
CREATE TABLE memories (
    id         INTEGER PRIMARY KEY,
    shelf      TEXT NOT NULL,     -- a hash of the tenant, the harness and whose memory it is
    session_id TEXT REFERENCES sessions (id) ON DELETE CASCADE, -- if it is that session's alone
    key        TEXT NOT NULL,
    fact       TEXT NOT NULL,
    importance INTEGER NOT NULL,
    scope      TEXT NOT NULL,     -- JSON: engine::memory::Scope
    expires_at BIGINT,
    UNIQUE (shelf, key)
);
CREATE INDEX memories_by_session ON memories (session_id) WHERE session_id IS NOT NULL;
CREATE INDEX memories_by_expiry ON memories (expires_at) WHERE expires_at IS NOT NULL;

-- The shelf is a word of the index, so that a search never ranks other shelves' rows.
CREATE VIRTUAL TABLE memory_words USING fts5 (shelf, key, fact, content = memories, content_rowid = id, tokenize = porter);
INSERT INTO memory_words (memory_words, rank) VALUES ('secure-delete', 1);

-- Rows are replaced, never updated.
CREATE TRIGGER memory_added AFTER INSERT ON memories BEGIN
    INSERT INTO memory_words (rowid, shelf, key, fact) VALUES (new.id, new.shelf, new.key, new.fact);
END;
CREATE TRIGGER memory_removed AFTER DELETE ON memories BEGIN
    INSERT INTO memory_words (memory_words, rowid, shelf, key, fact) VALUES ('delete', old.id, old.shelf, old.key, old.fact);
END;
