"""The square's rules. Each is written once, here, as a function that takes a `Call`."""
