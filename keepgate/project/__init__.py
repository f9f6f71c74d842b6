"""A project on disk: its settings, its lock file, its versions and their history."""
