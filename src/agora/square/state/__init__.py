"""The shared state of a thread: stored values, files and the phase."""
