-- When a conversation was last forgotten or recovered, so that the later of two stores' words wins.
ALTER TABLE conversations ADD COLUMN decided_at TIMESTAMPTZ;
UPDATE conversations SET decided_at = now() WHERE state = 'forgotten';
