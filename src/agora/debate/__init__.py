"""Debates: a committee of speakers turns a hard question into a decision that can be audited."""
