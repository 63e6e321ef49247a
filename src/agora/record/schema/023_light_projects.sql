-- 1 for a project whose goal is one task, and that has no leader's wakes and no vote.
ALTER TABLE projects ADD COLUMN light INTEGER NOT NULL DEFAULT 0;
