-- migrations/sqlite describes the tables and columns.

CREATE TABLE batches (
    id        TEXT PRIMARY KEY,
    tenant    TEXT NOT NULL,
    name      TEXT NOT NULL,
    total     BIGINT NOT NULL,
    completed BIGINT NOT NULL DEFAULT 0,
    failed    BIGINT NOT NULL DEFAULT 0,
    cancelled BIGINT NOT NULL DEFAULT 0,
    tokens    BIGINT NOT NULL DEFAULT 0,
    cost      BIGINT NOT NULL DEFAULT 0
);

CREATE TABLE batch_items (
    batch_id TEXT NOT NULL REFERENCES batches (id) ON DELETE CASCADE,
    number   BIGINT NOT NULL,
    attempt  BIGINT NOT NULL,
    state    TEXT NOT NULL,
    item     JSON NOT NULL,
    ending   JSON,
    PRIMARY KEY (batch_id, number)
);
CREATE INDEX batch_items_by_state ON batch_items (batch_id, state, number);
CREATE INDEX failed_batch_items ON batch_items (batch_id, state, attempt) WHERE state = 'failed';

CREATE TABLE triggers (
    id              TEXT PRIMARY KEY,
    tenant          TEXT NOT NULL,
    name            TEXT NOT NULL,
    last_number     BIGINT NOT NULL DEFAULT 0,
    failures        BIGINT NOT NULL DEFAULT 0,
    generation      BIGINT NOT NULL DEFAULT 0,
    schedule        TEXT,
    scheduled_until BIGINT NOT NULL DEFAULT 0,
    run_now         TEXT
);

CREATE TABLE firings (
    trigger_id   TEXT NOT NULL REFERENCES triggers (id) ON DELETE CASCADE,
    key          TEXT NOT NULL,
    number       BIGINT NOT NULL,
    cause        TEXT NOT NULL,
    event_type   TEXT NOT NULL,
    event_bytes  BIGINT NOT NULL,
    state        TEXT NOT NULL,
    thread       TEXT,
    is_follow_up BOOLEAN NOT NULL DEFAULT FALSE,
    resource     TEXT,
    ending       JSON,
    created_at   BIGINT NOT NULL,
    event        JSON,
    PRIMARY KEY (trigger_id, key)
);
CREATE INDEX firings_by_number ON firings (trigger_id, number);
CREATE INDEX firings_by_state ON firings (trigger_id, state);
CREATE INDEX firings_with_resources ON firings (trigger_id, number) WHERE resource IS NOT NULL;
CREATE INDEX firings_by_age ON firings (created_at);

CREATE TABLE threads (
    trigger_id   TEXT NOT NULL REFERENCES triggers (id) ON DELETE CASCADE,
    key          TEXT NOT NULL,
    pull_request TEXT,
    details      JSON NOT NULL,
    unposted     BOOLEAN NOT NULL,
    updated_at   BIGINT NOT NULL,
    PRIMARY KEY (trigger_id, key)
);
CREATE INDEX threads_by_pull_request ON threads (trigger_id, pull_request);
CREATE INDEX unposted_threads ON threads (trigger_id) WHERE unposted;
CREATE INDEX threads_by_age ON threads (updated_at);
