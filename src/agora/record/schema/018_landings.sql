-- One branch's request to reach another, and its outcome.
CREATE TABLE landings (
    number INTEGER PRIMARY KEY,
    repo TEXT NOT NULL,
    -- The clone that has the commit, and so the queue that it is in.
    machine TEXT NOT NULL,
    clone TEXT NOT NULL,
    branch TEXT NOT NULL,
    tip TEXT NOT NULL,
    -- The trunk, or a project's branch.
    onto TEXT NOT NULL,
    -- The seat that works on the branch, if there is one, and the seat that asked.
    author TEXT NOT NULL,
    asker TEXT NOT NULL,
    task INTEGER REFERENCES tasks,
    undoes INTEGER REFERENCES landings,
    state TEXT NOT NULL
        CHECK (state IN ('queued', 'waiting', 'landed', 'conflict', 'failed', 'rejected')),
    approved INTEGER NOT NULL,
    -- The commits before and after it. They are stored before the branch moves, so that after a
    -- kill the next call can tell whether it did.
    base TEXT NOT NULL DEFAULT '',
    merged TEXT NOT NULL DEFAULT '',
    -- The id of the proof, or empty.
    proof TEXT NOT NULL DEFAULT '',
    -- JSON lists of paths.
    resolved TEXT NOT NULL DEFAULT '[]',
    conflicts TEXT NOT NULL DEFAULT '[]',
    in_the_way TEXT NOT NULL DEFAULT '[]',
    -- Messages of `thread`: the one that put it in its state, and the one with the resolved hunks.
    thread TEXT NOT NULL REFERENCES threads,
    state_seq INTEGER NOT NULL,
    hunks_seq INTEGER NOT NULL DEFAULT 0,
    created_at REAL NOT NULL
);
CREATE UNIQUE INDEX one_open_landing_a_branch ON landings (machine, clone, onto, branch)
    WHERE state IN ('queued', 'waiting');
CREATE INDEX landings_by_branch ON landings (repo, branch);
CREATE INDEX landings_by_task ON landings (task);
