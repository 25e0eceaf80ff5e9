-- How far live capture has read each file. An import keeps no position: it skips known ids.
CREATE TABLE transcripts (
    path VARCHAR PRIMARY KEY,
    harness VARCHAR NOT NULL,
    signature VARCHAR,
    cursor VARCHAR,
    turns BIGINT NOT NULL,
    problem VARCHAR,
    read_at TIMESTAMPTZ,
    captured_at TIMESTAMPTZ
);

CREATE TABLE conversations (id VARCHAR PRIMARY KEY, state VARCHAR NOT NULL, agent VARCHAR, cwd VARCHAR);

ALTER TABLE projects ADD COLUMN excluded BOOLEAN DEFAULT false;
