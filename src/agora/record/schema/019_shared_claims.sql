-- Paths that their holder lets another seat change too. A row lasts while one of the holder's
-- claims contains its path, which may be narrower than that claim.
CREATE TABLE shares (
    repo TEXT NOT NULL,
    owner TEXT NOT NULL REFERENCES seats,
    path TEXT NOT NULL,
    seat TEXT NOT NULL REFERENCES seats,
    PRIMARY KEY (repo, owner, path, seat),
    CHECK (seat <> owner)
) WITHOUT ROWID;
