"""How threads and messages are stored and delivered. Every folder above writes through this."""
