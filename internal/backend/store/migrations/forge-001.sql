CREATE TABLE forge_job (
    number   {{id}},
    id       TEXT NOT NULL UNIQUE,
    revision BIGINT NOT NULL,
    -- What a list of jobs shows, so that listing never reads code or pictures.
    summary  TEXT NOT NULL,
    record   TEXT NOT NULL,
    picture  {{bytes}}
);
