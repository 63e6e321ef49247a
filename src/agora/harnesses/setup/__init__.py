"""Implement `agora setup`: plan the changes to each harness's files, make them, and undo them."""
