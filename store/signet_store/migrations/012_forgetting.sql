-- A named agent's erasure reaches only that agent's rows, on every machine.
ALTER TABLE tombstones ADD COLUMN confined BOOLEAN DEFAULT false;

-- Sessions that are being forgotten or recovered, a slice at a time. `task` is JSON.
CREATE TABLE session_tasks (id VARCHAR NOT NULL, task VARCHAR NOT NULL);
