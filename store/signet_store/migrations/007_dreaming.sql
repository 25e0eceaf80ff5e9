-- Numbers, ids and codes only: none of these tables holds anything that was said.

-- The first row that a dreamer has not looked at. Imported history has a cursor of its own.
CREATE TABLE dream_cursors (
    dreamer VARCHAR,
    imported BOOLEAN,
    evidence INTEGER NOT NULL,
    PRIMARY KEY (dreamer, imported)
);

-- Text behind a cursor that is still to be read: put off, or excluded after a fault.
CREATE TABLE dream_pieces (
    dreamer VARCHAR NOT NULL,
    evidence INTEGER NOT NULL,
    start INTEGER NOT NULL,
    stop INTEGER,
    attempts INTEGER NOT NULL,
    failed_at DOUBLE NOT NULL
);

-- Digests of the findings and flags that a hygiene pass has dealt with.
CREATE TABLE dream_reviews (dreamer VARCHAR NOT NULL, digest VARCHAR NOT NULL);

CREATE TABLE dream_passes (id VARCHAR PRIMARY KEY, started_at TIMESTAMPTZ NOT NULL, record VARCHAR NOT NULL);

CREATE TABLE dream_spend (day DATE PRIMARY KEY, tokens BIGINT NOT NULL);
