CREATE TABLE batch (
    serial     {{id}},
    id         TEXT NOT NULL UNIQUE,
    job_id     TEXT NOT NULL,
    state      TEXT NOT NULL,
    reason     TEXT NOT NULL,
    retry_lost BOOLEAN NOT NULL,
    served     TEXT NOT NULL,
    started    BIGINT NOT NULL,
    outline    TEXT NOT NULL,
    spec       TEXT NOT NULL
);
CREATE UNIQUE INDEX batch_by_job ON batch (job_id) WHERE job_id <> '';
CREATE INDEX batch_by_state ON batch (state);

CREATE TABLE batch_item (
    batch    BIGINT NOT NULL,
    number   BIGINT NOT NULL,
    kind     BIGINT NOT NULL,
    state    TEXT NOT NULL,
    server   TEXT NOT NULL DEFAULT '',
    attempt  BIGINT NOT NULL DEFAULT 1,
    setbacks BIGINT NOT NULL DEFAULT 0,
    ended    BIGINT NOT NULL DEFAULT 0,
    input    TEXT NOT NULL,
    result   TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (batch, number)
);
CREATE INDEX batch_item_by_state ON batch_item (batch, state, number, kind);
CREATE INDEX batch_item_by_kind ON batch_item (batch, kind, number) WHERE state = 'pending';
CREATE INDEX batch_item_by_end ON batch_item (batch, ended) WHERE ended > 0;

-- One batch's work on one server, and the lease of the job that does it.
CREATE TABLE batch_lane (
    batch   BIGINT NOT NULL,
    server  TEXT NOT NULL,
    term    BIGINT NOT NULL DEFAULT 0,
    renewed BIGINT NOT NULL DEFAULT 0,
    worker  TEXT NOT NULL DEFAULT '',
    kind    BIGINT NOT NULL,
    refuses TEXT NOT NULL,
    trouble TEXT NOT NULL,
    PRIMARY KEY (batch, server)
);
