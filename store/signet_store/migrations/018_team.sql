-- An agent that is another person: one that a token names, or a colleague on the team's server.
CREATE TABLE members (agent VARCHAR PRIMARY KEY);

-- The memories that have been exchanged with the team's server, by their ids here.
CREATE TABLE team_memories (
    evidence VARCHAR PRIMARY KEY,
    team_id VARCHAR NOT NULL,
    is_copy BOOLEAN NOT NULL,
    digest BIGINT NOT NULL
);
