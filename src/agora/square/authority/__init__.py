"""What a seat may do: keys, logins, blocks, the pause, the charter, limits and settings."""
