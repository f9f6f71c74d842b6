"""Keeping a project healthy: pruning, checks, backups and scheduled jobs."""
