CREATE TABLE sources (
    id VARCHAR PRIMARY KEY,
    location VARCHAR NOT NULL,
    agent VARCHAR NOT NULL,
    project VARCHAR,
    identity VARCHAR
);

-- A fingerprint is written last, so an item that was cut short by a kill is read again.
CREATE TABLE source_items (
    source VARCHAR NOT NULL,
    key VARCHAR NOT NULL,
    fingerprint VARCHAR NOT NULL,
    failure VARCHAR
);

CREATE TABLE source_chunks (source VARCHAR NOT NULL, key VARCHAR NOT NULL, evidence INTEGER NOT NULL);
