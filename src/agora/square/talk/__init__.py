"""The operations on threads: posting, reading, searching, retracting and moderating."""
