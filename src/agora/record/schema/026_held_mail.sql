-- A message in a public thread that mentions a seat which has not joined yet.
CREATE TABLE held_mail (
    name TEXT NOT NULL,
    thread TEXT NOT NULL REFERENCES threads,
    seq INTEGER NOT NULL,
    -- The parts of an ask that the seat is to owe, separated by spaces. 0 is a whole ask.
    parts TEXT NOT NULL,
    expires_at REAL NOT NULL,
    PRIMARY KEY (name, thread, seq)
) WITHOUT ROWID;
CREATE INDEX held_mail_by_message ON held_mail (thread, seq);
CREATE INDEX held_mail_by_expiry ON held_mail (expires_at);
