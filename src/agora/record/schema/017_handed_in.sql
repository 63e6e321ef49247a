-- The commit that a task's worker handed in last: the one to review, and the only one to merge.
ALTER TABLE tasks ADD COLUMN handed_in TEXT NOT NULL DEFAULT '';
