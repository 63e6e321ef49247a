"""A session in the square: joining, its turns, being woken, and seeing who is here."""
