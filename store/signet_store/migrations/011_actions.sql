-- What a tool call did. A typed turn has a row too, without a kind, for its branch and worktree.
-- Erasure rewrites every text column, so the two fixed vocabularies are enums.
CREATE TABLE actions (
    evidence INTEGER NOT NULL,
    kind ENUM ('command', 'edit', 'read', 'todo', 'other'),
    command VARCHAR NOT NULL,
    paths VARCHAR[] NOT NULL,
    todos VARCHAR,
    amends BOOLEAN NOT NULL,
    outcome ENUM ('ok', 'failed', 'refused', 'interrupted', 'blocked', 'unknown') NOT NULL,
    exit_code INTEGER,
    failure VARCHAR,
    feedback VARCHAR,
    commit_hash VARCHAR,
    branch VARCHAR,
    worktree VARCHAR
);

-- Transcripts are read again from their start, which fills in actions and corrects who said what.
UPDATE transcripts SET signature = NULL, cursor = NULL;
