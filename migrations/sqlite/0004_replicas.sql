-- One row. On PostgreSQL every writer locks it.
CREATE TABLE leadership (
    term            BIGINT NOT NULL, -- counts the leaders, and fences all but the last
    exporting_until BIGINT NOT NULL  -- no blob is collected before
);
INSERT INTO leadership VALUES (0, 0);

-- Facts on their way from any replica to the leader.
CREATE TABLE inbox (
    response_id TEXT NOT NULL REFERENCES responses (id) ON DELETE CASCADE,
    id          TEXT NOT NULL,
    facts       TEXT,             -- JSON: [link::Fact], until they are in the log
    PRIMARY KEY (response_id, id)
);

-- The last minute's tasks of the tenants that have a rate limit.
CREATE TABLE admissions (
    tenant      TEXT NOT NULL,
    admitted_at BIGINT NOT NULL
);
CREATE INDEX admissions_by_time ON admissions (tenant, admitted_at);

CREATE INDEX running_turns ON turns (tenant) WHERE outcome IS NULL;
