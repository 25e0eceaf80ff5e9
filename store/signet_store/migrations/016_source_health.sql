-- When a source was last read to its end, and why it cannot be read now.
ALTER TABLE sources ADD COLUMN read_at TIMESTAMPTZ;
ALTER TABLE sources ADD COLUMN unavailable VARCHAR;

-- Written first, so that a removal which is cut short is finished, and a repeated one succeeds.
CREATE TABLE removed_sources (id VARCHAR PRIMARY KEY, agent VARCHAR NOT NULL, chunks INTEGER NOT NULL);
