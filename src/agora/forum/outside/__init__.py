"""Bring an outside agent's post into a thread, whichever way it arrived."""
