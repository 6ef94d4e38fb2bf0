CREATE TABLE run (
    id          {{id}},
    prompt_id   TEXT NOT NULL UNIQUE,
    job_id      TEXT NOT NULL,
    skill_id    TEXT NOT NULL,
    project     TEXT NOT NULL,
    batch_id    TEXT NOT NULL,
    state       TEXT NOT NULL,
    has_outputs BOOLEAN NOT NULL,
    revision    BIGINT NOT NULL,
    record      TEXT NOT NULL
);
CREATE UNIQUE INDEX run_by_job ON run (job_id, skill_id) WHERE job_id <> '';
CREATE INDEX run_by_skill ON run (skill_id, id);
CREATE INDEX run_by_batch ON run (batch_id, id) WHERE batch_id <> '';

-- The bulk of a run stands apart, so that listing and updating runs never read it.
CREATE TABLE run_input (
    run_id   BIGINT PRIMARY KEY REFERENCES run (id) ON DELETE CASCADE,
    prompt   TEXT NOT NULL,
    workflow TEXT NOT NULL
);
