-- What each session was given. `content` is JSON that names rows and files, and holds no text.
CREATE TABLE injections (
    agent VARCHAR NOT NULL,
    harness VARCHAR NOT NULL,
    session_key VARCHAR NOT NULL,
    epoch INTEGER NOT NULL,
    event VARCHAR NOT NULL,
    project VARCHAR,
    given_at TIMESTAMPTZ NOT NULL,
    size INTEGER NOT NULL,
    content VARCHAR NOT NULL
);
