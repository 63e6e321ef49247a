"""The person's day: starting agents, seeing what needs them, and being alerted to it."""
