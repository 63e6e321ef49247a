"""How a repository is prepared and checked, and the radar and proofs that build on that."""
