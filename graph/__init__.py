"""The loop. `wiring.py` shows all of it."""
