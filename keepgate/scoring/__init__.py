"""Scores an answer, and takes the measures that the guards watch."""

from keepgate.scoring.measures import Measures, measure
from keepgate.scoring.scorers import Scorer, load_scorer

__all__ = ["Measures", "Scorer", "load_scorer", "measure"]
