-- Indexes that keep an everyday call from reading the whole history.
CREATE INDEX latest_threads ON threads (updated_at DESC, name);
CREATE INDEX closed_threads ON threads (name) WHERE kind <> 'public';
CREATE INDEX threads_by_owner ON threads (owner);
CREATE INDEX sessions_of_a_seat ON sessions (handle);
CREATE INDEX latest_seats ON seats (seen_at);
CREATE INDEX seats_of_a_worktree ON seats (worktree, seen_at);
CREATE INDEX people ON seats (handle) WHERE kind = 'operator';
CREATE INDEX unclosed_tasks ON tasks (number)
    WHERE archived = 0 AND state NOT IN ('done', 'cancelled');
CREATE INDEX tasks_by_state ON tasks (state, number) WHERE archived = 0;
CREATE INDEX tasks_by_thread ON tasks (thread);
CREATE INDEX decisions_by_time ON decisions (lands_at);
CREATE INDEX landings_by_event ON landings (thread, state_seq);
CREATE INDEX landings_by_state ON landings (state, number);
CREATE INDEX projects_by_state ON projects (state, name);
CREATE INDEX projects_by_thread ON projects (thread);
CREATE INDEX projects_of_a_team ON projects (team);
CREATE INDEX teams_of_a_worker ON team_members (worker);
CREATE INDEX runs_of_a_worker ON worker_runs (worker, number);

-- What finds a standing decision: its scope, and each of its paths up to the first wildcard.
-- One that is `unread` was made before this table, and is found by every search.
CREATE TABLE decision_keys (
    kind TEXT NOT NULL CHECK (kind IN ('path', 'scope', 'unread')),
    key TEXT NOT NULL,
    decision INTEGER NOT NULL REFERENCES decisions,
    PRIMARY KEY (kind, key, decision)
) WITHOUT ROWID;
CREATE INDEX keys_of_a_decision ON decision_keys (decision);
INSERT INTO decision_keys SELECT 'unread', '', number FROM decisions
    WHERE state IN ('pending', 'in force');
