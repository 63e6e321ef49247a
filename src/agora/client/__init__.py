"""Calling the square from Python, and the calls that also wait, write files or run git."""
