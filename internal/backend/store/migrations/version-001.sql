-- The columns are those of ComfyUI-Copilot's table, so that one set of queries reads both.
CREATE TABLE IF NOT EXISTS workflow_version (
    id               {{id}},
    session_id       VARCHAR(255) NOT NULL,
    workflow_data    TEXT NOT NULL,
    workflow_data_ui TEXT,
    attributes       TEXT,
    created_at       TEXT
);

CREATE INDEX IF NOT EXISTS workflow_version_session ON workflow_version (session_id, id);
