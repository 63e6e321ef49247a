"""Handle each event of a harness. `running.py` chooses the handler."""
