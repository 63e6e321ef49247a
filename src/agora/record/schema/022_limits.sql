-- What runs a worker while its own speaker waits out a limit. Empty for nothing.
ALTER TABLE projects ADD COLUMN fallback TEXT NOT NULL DEFAULT '';

-- What ran it. Empty for a run from before this was kept.
ALTER TABLE worker_runs ADD COLUMN speaker TEXT NOT NULL DEFAULT '';
-- When the limit that it met ends, if the service said so.
ALTER TABLE worker_runs ADD COLUMN retry_at REAL;
