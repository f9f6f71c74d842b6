"""The part of the trace that the page shows: the newest of each kind, and counts of the rest."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from keepgate.project.history import Decision, decision
from keepgate.trace import Event, Trace

MOST_VERSIONS = 200
MOST_JUDGED = 100
MOST_DENIED = 50
MOST_SCREENED = 100
SCREENING = ("kept", "rolled_back")
"""The search's verdicts on single edits. The others are about a whole config."""


@dataclass(frozen=True)
class Step:
    """One time that a version went live."""

    version: str
    at: str
    how: str
    previous: str | None
    decision: Decision | None


@dataclass(frozen=True)
class Listing:
    newest: list[Decision]
    total: int


@dataclass(frozen=True)
class Rule:
    name: str
    denials: int
    newest: Decision


@dataclass(frozen=True)
class History:
    steps: list[Step]
    """Newest first, like every list here."""
    all_steps: int
    judged: Listing
    denied: Listing
    screened: Listing
    rules: list[Rule]

    @cached_property
    def standing(self) -> set[int]:
        """The decisions that the live version rests on."""
        return {step.decision.id for step in lineage(self.steps) if step.decision}


def read_history(trace: Trace, counts: Mapping[str, int], pending: Decision | None) -> History:
    steps = [_step(trace, event) for event in islice(trace.events("version"), MOST_VERSIONS)]
    whole = [verdict for verdict in counts if verdict not in ("denied", *SCREENING)]
    # However many rejections came after it, a release that is listed keeps its evidence.
    pinned = filter(None, [pending, *(step.decision for step in steps)])
    rules = [
        Rule(name or "unnamed", count, decision(trace, newest))
        for name, count, newest in trace.tally("denied", "rule")
    ]
    return History(
        steps=steps,
        all_steps=trace.count("version"),
        judged=_listing(trace, counts, whole, MOST_JUDGED, pinned),
        denied=_listing(trace, counts, ["denied"], MOST_DENIED, (rule.newest for rule in rules)),
        screened=_listing(trace, counts, SCREENING, MOST_SCREENED),
        rules=rules,
    )


def lineage(steps: Sequence[Step]) -> Iterator[Step]:
    """The steps that the live version was built by, without those that were undone."""
    oldest = {step.version: step for step in steps}
    wanted = steps[0].version if steps else None
    for step in steps:
        # Checking out an old agent.yaml goes back just as a revert does.
        back = step.how == "reverted" or (step.how != "released" and step is not oldest[step.version])
        if step.version == wanted and not back:
            wanted = step.previous
            yield step


def _step(trace: Trace, event: Event) -> Step:
    made = decision(trace, event.body["decision"]) if event.body["decision"] else None
    return Step(str(event.version), event.at, event.body["how"], event.body["previous"], made)


def _listing(
    trace: Trace,
    counts: Mapping[str, int],
    verdicts: Iterable[str],
    most: int,
    pinned: Iterable[Decision] = (),
) -> Listing:
    events: list[Event] = []
    total = 0
    # One verdict at a time, since SQLite would sort all the rows of several before it gave the first.
    for verdict in verdicts:
        events += islice(trace.events("decision", verdicts=[verdict]), most)
        total += counts.get(verdict, 0)
    newest = map(Decision.of, sorted(events, key=lambda event: -event.id)[:most])
    by_id = {found.id: found for found in (*newest, *pinned)}
    return Listing([by_id[id] for id in sorted(by_id, reverse=True)], total)
