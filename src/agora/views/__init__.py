"""Results as text, the same for every way in."""
