-- There are no foreign keys: DuckDB refuses ordinary updates of a referenced row.

CREATE TABLE meta (key VARCHAR PRIMARY KEY, value VARCHAR NOT NULL);
INSERT INTO meta VALUES ('generation', uuid()::VARCHAR);

-- Rows are numbered from 0 and never deleted, so a number is also a position in the indexes.
CREATE TABLE evidence (
    number INTEGER PRIMARY KEY,
    id VARCHAR NOT NULL UNIQUE,
    kind VARCHAR NOT NULL,
    content VARCHAR NOT NULL,
    content_hash BIGINT NOT NULL,
    origin VARCHAR NOT NULL,
    agent VARCHAR NOT NULL,
    recorded_at TIMESTAMPTZ NOT NULL,
    occurred_at TIMESTAMPTZ NOT NULL,
    valid_from TIMESTAMPTZ,
    valid_until TIMESTAMPTZ,
    private BOOLEAN NOT NULL,
    project VARCHAR,
    harness VARCHAR,
    session VARCHAR,
    session_key VARCHAR,
    role VARCHAR,
    speaker VARCHAR,
    locator VARCHAR,
    imported BOOLEAN NOT NULL,
    type VARCHAR,
    hints VARCHAR[] NOT NULL,
    structured VARCHAR,
    supersedes VARCHAR,
    -- Only the columns below ever change.
    tags VARCHAR[] NOT NULL,
    importance DOUBLE NOT NULL,
    pinned BOOLEAN NOT NULL,
    feedback DOUBLE NOT NULL,
    state VARCHAR NOT NULL,
    superseded_by VARCHAR,
    forgotten_at TIMESTAMPTZ
);

CREATE TABLE passages (
    number INTEGER NOT NULL,
    evidence INTEGER NOT NULL,
    start INTEGER NOT NULL,
    stop INTEGER NOT NULL,
    hint BOOLEAN NOT NULL,
    withheld_for VARCHAR[] NOT NULL
);

CREATE TABLE embeddings (position BIGINT NOT NULL, passage INTEGER NOT NULL, vector BLOB NOT NULL);

-- Apart from evidence, so that reading a row never rewrites it.
CREATE TABLE accesses (
    evidence INTEGER PRIMARY KEY,
    count INTEGER NOT NULL,
    last_at TIMESTAMPTZ NOT NULL
);

CREATE TABLE history (
    evidence VARCHAR NOT NULL,
    happened_at TIMESTAMPTZ NOT NULL,
    event VARCHAR NOT NULL,
    actor VARCHAR NOT NULL,
    reason VARCHAR,
    detail VARCHAR
);

CREATE TABLE receipts (request VARCHAR NOT NULL, issued_at TIMESTAMPTZ NOT NULL, reply VARCHAR NOT NULL);

CREATE TABLE agents (name VARCHAR PRIMARY KEY, read_policy VARCHAR NOT NULL, policy_group VARCHAR);
INSERT INTO agents VALUES ('default', 'shared', NULL);

CREATE TABLE projects (id VARCHAR PRIMARY KEY, name VARCHAR NOT NULL, merged_into VARCHAR);
CREATE TABLE project_aliases (alias VARCHAR PRIMARY KEY, project VARCHAR NOT NULL);
