-- An agent that `agora start` started, for as long as its worktree is there. The row comes before
-- the seat and the task, so that it holds the name while the worktree is prepared.
CREATE TABLE agents (
    handle TEXT PRIMARY KEY,
    task INTEGER UNIQUE REFERENCES tasks,
    clone TEXT NOT NULL,
    worktree TEXT NOT NULL,
    harness TEXT NOT NULL,
    state TEXT NOT NULL
        CHECK (state IN ('starting', 'running', 'stopped', 'ended', 'dead', 'removing')),
    created_at REAL NOT NULL,
    -- The one process that has it: the command that starts or removes it, or its harness.
    host TEXT NOT NULL,
    pid INTEGER NOT NULL,
    pid_started REAL NOT NULL
);

-- What a seat's hooks last reported, for the person alone.
CREATE TABLE activity (
    seat TEXT PRIMARY KEY REFERENCES seats,
    last_words TEXT NOT NULL DEFAULT '',
    -- What it has stopped at, in which words, and since when.
    stall TEXT NOT NULL DEFAULT '' CHECK (stall IN ('', 'permission', 'limit', 'error', 'question')),
    detail TEXT NOT NULL DEFAULT '',
    since REAL NOT NULL DEFAULT 0,
    -- The harness's own log of the session.
    transcript TEXT NOT NULL DEFAULT ''
);

-- The session's harness, where it is known. `host` says among which processes the id holds.
ALTER TABLE presence ADD COLUMN host TEXT NOT NULL DEFAULT '';
ALTER TABLE presence ADD COLUMN pid INTEGER NOT NULL DEFAULT 0;
