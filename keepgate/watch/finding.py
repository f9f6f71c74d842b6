"""From the runs to what should be done about them. Nothing here changes anything."""

from __future__ import annotations

import time
from dataclasses import dataclass
from typing import Literal

from keepgate.gate.rules import Rules
from keepgate.watch.checks import Check, Sample, judge, may_be_paid_for
from keepgate.watch.settings import WatchSettings
from keepgate.watch.subject import Subject
from keepgate.watch.tally import DAY, Tally, seconds_of

_LEAST_OF_SHARE = 0.1
_UNSPLIT = (
    "The canary has too few runs of the previous version beside it:"
    " pass `conversation` to keepgate.live, and record the version that it returns."
)
_BY_A_PERSON = {
    "edit": "It is a person's edit.",
    "revert": "It came back by a revert.",
}


@dataclass(frozen=True)
class Evidence:
    version: str
    baseline: str
    runs: int
    baseline_runs: int
    """Both count only runs that could be compared."""
    concurrent: bool
    checks: tuple[Check, ...]

    @property
    def worse(self) -> list[Check]:
        return [check for check in self.checks if check.status == "worse"]

    @property
    def scored(self) -> bool:
        return any(check.name == "score" and check.status != "not measured" for check in self.checks)

    @property
    def settled(self) -> bool:
        return self.scored and all(check.status != "undecided" for check in self.checks)


@dataclass(frozen=True)
class Finding:
    advice: Literal["none", "revert", "alert", "promote"]
    reason: str
    evidence: Evidence


def find(tally: Tally, rules: Rules, settings: WatchSettings) -> Finding:
    subject = tally.subject
    evidence = _fairest(tally, rules, settings)
    runs = f"{evidence.runs:,} runs against {evidence.baseline_runs:,}"
    if evidence.worse:
        notes = "; ".join(check.note for check in evidence.worse)
        reason = (
            f"Version {subject.version} is worse than {subject.baseline} in production ({runs}): {notes}."
        )
        if doubt := _doubt(subject, evidence, rules, settings):
            advice = "It stays live; `keepgate revert` undoes it."
            return Finding("alert", f"{reason} {doubt} {advice}", evidence)
        return Finding("revert", reason, evidence)
    if evidence.settled:
        reason = f"Version {subject.version} is no worse than {subject.baseline} ({runs})."
    elif evidence.runs:
        reason = f"Version {subject.version} shows no clear regression from {subject.baseline} ({runs})."
    else:
        reason = (
            f"There are no runs of both {subject.version} and {subject.baseline} in one domain to compare."
            " `keepgate observe` takes them in, each with its `version`."
        )
    if evidence.concurrent and (evidence.settled or evidence.runs >= settings.promote_after):
        return Finding("promote", reason, evidence)
    unsplit = subject.canary and not evidence.concurrent and evidence.runs
    return Finding("none", f"{reason} {_UNSPLIT}" if unsplit else reason, evidence)


def _fairest(tally: Tally, rules: Rules, settings: WatchSettings) -> Evidence:
    subject = tally.subject
    if share := subject.canary:
        evidence = _evidence(subject, tally.concurrent(), True, rules)
        # A service that does not split still leaves a few runs of the old version around the changeover.
        split = evidence.baseline_runs > _LEAST_OF_SHARE * tally.runs * (1 - share) / share
        if split or evidence.worse or evidence.settled:
            return evidence
    return _evidence(subject, tally.before_and_after(settings.baseline_runs), False, rules)


def _evidence(subject: Subject, sample: Sample, concurrent: bool, rules: Rules) -> Evidence:
    runs, checks = int(sample.released.sum()), judge(sample, rules, subject.accepted)
    return Evidence(subject.version, subject.baseline, runs, len(sample.released) - runs, concurrent, checks)


def _doubt(subject: Subject, evidence: Evidence, rules: Rules, settings: WatchSettings) -> str | None:
    """Why a regression is left to a person, if it is."""
    if subject.origin != "release":
        return _BY_A_PERSON[subject.origin]
    if subject.held:
        return f"A revert would move params.{subject.held[0]}, which a person holds."
    if not settings.revert:
        return "`watch.revert` is off."
    if not evidence.concurrent:
        if subject.canary:
            return _UNSPLIT
        if subject.promoted:
            return "Its canary is over, so the traffic may be what has changed."
        if time.time() - seconds_of(subject.since) > settings.days * DAY:
            return (
                f"It has been live for over {settings.days:g} days, so the traffic may be what has changed."
            )
    doubts = [_other_cause(check, subject, evidence, rules) for check in evidence.worse]
    return doubts[0] if all(doubts) else None


def _other_cause(check: Check, subject: Subject, evidence: Evidence, rules: Rules) -> str | None:
    if check.name == "error_rate" and not evidence.concurrent:
        return "Without a canary, a provider's outage would look the same."
    if not evidence.scored and may_be_paid_for(check, rules, subject.accepted):
        return "Its gain may pay for that, and the runs have no scores to tell."
    return None
