"""The commands, one module for each job. `cli/catalog.py` lists them."""
