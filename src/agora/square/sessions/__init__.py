"""A session in the square: joining, its harness's turns, being woken, and seeing who is here."""
