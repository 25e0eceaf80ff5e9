-- How a service is reached: the name of its token in the vault, and its API's address.
ALTER TABLE sources ADD COLUMN secret VARCHAR;
ALTER TABLE sources ADD COLUMN api_url VARCHAR;
-- Where a walk goes on from, when a rate limit ends, and which parts the last walk could not read.
ALTER TABLE sources ADD COLUMN cursor VARCHAR DEFAULT '';
ALTER TABLE sources ADD COLUMN limited_until TIMESTAMPTZ;
ALTER TABLE sources ADD COLUMN incomplete VARCHAR;

-- The file in the project that an item is about.
ALTER TABLE source_items ADD COLUMN path VARCHAR;
