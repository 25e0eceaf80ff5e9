-- When each changeable field of a row was last set, so that machines agree on the later change.
CREATE TABLE revisions (
    position BIGINT NOT NULL,
    evidence INTEGER NOT NULL,
    field VARCHAR NOT NULL,
    revised_at TIMESTAMPTZ NOT NULL
);

-- Digests of the log records that the remote is known to hold, which need not be sent.
CREATE TABLE travelled (digest BIGINT PRIMARY KEY);
