"""What each release has promised, and the tests that hold later ones to it."""
