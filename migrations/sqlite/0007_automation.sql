-- A HarnessBatch that has begun. The counts are those of its items in each final state.
CREATE TABLE batches (
    id        TEXT PRIMARY KEY, -- the resource's UID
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
    item     TEXT NOT NULL, -- JSON
    ending   TEXT,          -- JSON: how its latest task ended
    PRIMARY KEY (batch_id, number)
);
CREATE INDEX batch_items_by_state ON batch_items (batch_id, state, number);
CREATE INDEX failed_batch_items ON batch_items (batch_id, state, attempt) WHERE state = 'failed';

CREATE TABLE triggers (
    id              TEXT PRIMARY KEY, -- the resource's UID
    tenant          TEXT NOT NULL,
    name            TEXT NOT NULL,
    last_number     BIGINT NOT NULL DEFAULT 0,
    failures        BIGINT NOT NULL DEFAULT 0, -- in a row
    generation      BIGINT NOT NULL DEFAULT 0, -- of the spec under which they were counted
    schedule        TEXT,                      -- the schedule that scheduled_until is about
    scheduled_until BIGINT NOT NULL DEFAULT 0, -- each time up to this one has its firing
    run_now         TEXT                       -- the last value of the annotation that has fired
);

-- One time, webhook or request for one trigger.
CREATE TABLE firings (
    trigger_id   TEXT NOT NULL REFERENCES triggers (id) ON DELETE CASCADE,
    key          TEXT NOT NULL,   -- a hash of the trigger, the cause, and the time or the delivery's id
    number       BIGINT NOT NULL,
    cause        TEXT NOT NULL,
    event_type   TEXT NOT NULL,
    event_bytes  BIGINT NOT NULL,
    state        TEXT NOT NULL,
    thread       TEXT,
    is_follow_up BOOLEAN NOT NULL DEFAULT FALSE,
    resource     TEXT,            -- the kind of what it made, for as long as that is kept
    ending       TEXT,            -- JSON
    created_at   BIGINT NOT NULL,
    event        TEXT,            -- JSON. It is erased once the firing has started or ended.
    PRIMARY KEY (trigger_id, key)
);
CREATE INDEX firings_by_number ON firings (trigger_id, number);
CREATE INDEX firings_by_state ON firings (trigger_id, state);
CREATE INDEX firings_with_resources ON firings (trigger_id, number) WHERE resource IS NOT NULL;
CREATE INDEX firings_by_age ON firings (created_at);

-- An issue or a pull request on which a trigger has started work.
CREATE TABLE threads (
    trigger_id   TEXT NOT NULL REFERENCES triggers (id) ON DELETE CASCADE,
    key          TEXT NOT NULL,
    pull_request TEXT,           -- the key of the pull request that its session opened
    details      TEXT NOT NULL,  -- JSON
    unposted     BOOLEAN NOT NULL, -- its comment is out of date
    updated_at   BIGINT NOT NULL,
    PRIMARY KEY (trigger_id, key)
);
CREATE INDEX threads_by_pull_request ON threads (trigger_id, pull_request);
CREATE INDEX unposted_threads ON threads (trigger_id) WHERE unposted;
CREATE INDEX threads_by_age ON threads (updated_at);
