"""The worker process, where users' code runs and every call is metered, retried and stored."""
