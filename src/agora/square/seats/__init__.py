"""Who is calling, which powers each seat has, and whether it is there."""
