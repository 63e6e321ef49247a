-- Seconds for one turn in a motion, of a member and of the chair. 0 leaves it to time_limit.
ALTER TABLE projects ADD COLUMN speak_timeout REAL NOT NULL DEFAULT 0;
ALTER TABLE projects ADD COLUMN chair_timeout REAL NOT NULL DEFAULT 0;
