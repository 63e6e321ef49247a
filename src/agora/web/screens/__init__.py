"""The page's screens, with the actions on each."""
