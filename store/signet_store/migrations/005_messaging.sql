-- One row for each recipient. No harness and no project means every mailbox of the agent.
CREATE TABLE messages (
    id VARCHAR NOT NULL,
    content VARCHAR NOT NULL,
    sent_at TIMESTAMPTZ NOT NULL,
    from_agent VARCHAR NOT NULL,
    from_harness VARCHAR NOT NULL,
    from_project VARCHAR NOT NULL,
    to_agent VARCHAR NOT NULL,
    to_harness VARCHAR,
    to_project VARCHAR,
    acknowledged_at TIMESTAMPTZ
);
