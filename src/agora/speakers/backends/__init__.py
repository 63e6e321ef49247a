"""The kinds of speaker: a model behind an API, a command, a harness, a live seat and the mock."""
