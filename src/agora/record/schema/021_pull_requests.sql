-- Whether a landing was asked for as a pull request. Once its commit is on GitHub, it has that
-- one's address and branch, and counts the comments and failed checks that were passed on.
ALTER TABLE landings ADD COLUMN pr INTEGER NOT NULL DEFAULT 0;
ALTER TABLE landings ADD COLUMN pull_request TEXT NOT NULL DEFAULT '';
ALTER TABLE landings ADD COLUMN pushed_to TEXT NOT NULL DEFAULT '';
ALTER TABLE landings ADD COLUMN reports INTEGER NOT NULL DEFAULT 0;
-- A pull request can be merged while a newer commit is checked, so its landing stays open until
-- that one is pushed.
DROP INDEX one_open_landing_a_branch;
CREATE UNIQUE INDEX one_open_landing_a_branch ON landings (machine, clone, onto, branch)
    WHERE state IN ('queued', 'waiting') AND pull_request = '';

-- The issue that a task was taken from, as owner/name#number.
ALTER TABLE tasks ADD COLUMN issue TEXT NOT NULL DEFAULT '';
