INSERT INTO meta VALUES ('salt', uuid()::VARCHAR);

-- Each carries its salt, so that one laid on another machine works here too.
CREATE TABLE tombstones (
    evidence VARCHAR PRIMARY KEY,
    salt VARCHAR NOT NULL,
    words INTEGER NOT NULL,
    digest VARCHAR NOT NULL,
    probe BIGINT NOT NULL,
    agent VARCHAR NOT NULL,
    project VARCHAR,
    changed_at TIMESTAMPTZ NOT NULL,
    lifted BOOLEAN NOT NULL,
    erased BOOLEAN NOT NULL
);

CREATE TABLE reviews (
    evidence VARCHAR PRIMARY KEY,
    approved BOOLEAN NOT NULL,
    reasons VARCHAR[] NOT NULL
);
