"""Speakers take turns. One is a model, a harness, a command, a live seat, or the mock."""
