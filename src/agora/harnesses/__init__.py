"""The coding agents' programs: a module for each, and the hooks and the setup that serve them all.

To add one, write `NAME.py` with a subclass of `harness.Harness` and its instance `HARNESS`, and
list it in `agora/known_harnesses.py`.
"""
