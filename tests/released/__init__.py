"""What each release has promised, and what holds later ones to it. See docs/contributing/releasing.md."""
