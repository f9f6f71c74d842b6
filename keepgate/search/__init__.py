"""Screening: every call is evidence about many edits at once. docs/search.md has the method."""

from keepgate.search.evidence import MEMORY
from keepgate.search.records import Entry, Estimate, Standing, Terms, Trial
from keepgate.search.search import Search

__all__ = ["MEMORY", "Entry", "Estimate", "Search", "Standing", "Terms", "Trial"]
