"""Decides whether a candidate did any good. Pure: rows go in and a judgement comes out."""

from keepgate.gate.judgement import Guard, Interval, Judgement, Row
from keepgate.gate.look import Look
from keepgate.gate.planning import cases_needed, detectable_gain, prospect
from keepgate.gate.rules import DRY_RUN_LEVEL, Rules, cost_allowance, fewest_cases, level_of

__all__ = [
    "DRY_RUN_LEVEL",
    "Guard",
    "Interval",
    "Judgement",
    "Look",
    "Row",
    "Rules",
    "cases_needed",
    "cost_allowance",
    "detectable_gain",
    "fewest_cases",
    "level_of",
    "prospect",
]
