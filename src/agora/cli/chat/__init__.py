"""The parts of `agora chat`: its view, its prompt and its slash commands."""
