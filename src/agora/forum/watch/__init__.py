"""The page on which a run is watched as its turns come."""
