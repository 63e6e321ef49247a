"""What Agora does at each event of a harness. `running.py` chooses the job."""
