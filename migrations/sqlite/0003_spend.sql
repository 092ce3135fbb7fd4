ALTER TABLE turns ADD COLUMN findings TEXT; -- JSON: link::Findings

-- What the broker has metered. It outlives sessions, so that deleting one gives no budget back.
CREATE TABLE usage (
    tenant      TEXT NOT NULL,
    day         TEXT NOT NULL,    -- YYYY-MM-DD, in UTC
    harness     TEXT NOT NULL,
    model       TEXT NOT NULL,
    calls       BIGINT NOT NULL,
    input       BIGINT NOT NULL,
    output      BIGINT NOT NULL,
    cache_read  BIGINT NOT NULL,
    cache_write BIGINT NOT NULL,
    cost        BIGINT NOT NULL,  -- provider::Cost
    PRIMARY KEY (tenant, day, harness, model)
);
