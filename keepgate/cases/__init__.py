"""Reads cases from people's files, and splits them into search and sealed."""

from keepgate.cases.loading import Cases, load_cases

__all__ = ["Cases", "load_cases"]
