"""Runs from production: reading them, scrubbing them and storing them. Import the modules."""
