-- Accepted operations and people's decisions. The graph is rebuilt from this table alone.
-- Rows are never deleted, and a body changes only to lose its text or to get it back.
CREATE TABLE knowledge_log (
    position BIGINT NOT NULL,
    id VARCHAR PRIMARY KEY,
    logged_at TIMESTAMPTZ NOT NULL,
    agent VARCHAR NOT NULL,
    body VARCHAR NOT NULL
);
