"""The operating system: files, locks, ports and processes."""
