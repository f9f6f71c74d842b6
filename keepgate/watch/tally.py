"""The production runs of two versions as columns of numbers, and which of them are fair to compare."""

from __future__ import annotations

import heapq
import json
import math
from array import array
from datetime import datetime
from operator import attrgetter

import numpy as np

from keepgate.runs.records import ObservedRun
from keepgate.runs.store import RunStore
from keepgate.watch.checks import Sample
from keepgate.watch.subject import Subject

DAY = 86400
_TOGETHER = 3600
"""Seconds within which runs of two versions count as served side by side."""
_VALUES = ("score", "refused", "failed", "cost", "tokens", "seconds")
_COLUMNS = ("number", "at", "released", "domain", "conversation", "turn", *_VALUES)


def seconds_of(moment: str) -> float:
    return datetime.fromisoformat(moment).timestamp()


class Tally:
    """Reads each run once. Only a score, which may come late, is looked for again."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.runs = 0
        """Of the live version."""
        self._rows = array("d")
        self._read = 0
        self._domains: dict[str | None, int] = {}
        self._conversations: dict[str, tuple[int, int]] = {}
        """For each, its first row and its number of turns."""

    def catch_up(self, store: RunStore) -> None:
        # One snapshot, so that no run of one version slips in behind a later run of the other.
        with store.db:
            store.db.execute("BEGIN")
            self._fill_scores(store)
            versions = (self.subject.baseline, self.subject.version)
            streams = [store.read(after=self._read, version=v, source="production") for v in versions]
            for run in heapq.merge(*streams, key=attrgetter("number")):
                self.add(run)

    def add(self, run: ObservedRun) -> None:
        self._read = run.number
        at, released = seconds_of(run.at), run.version == self.subject.version
        if released and self.subject.returned and at < seconds_of(self.subject.since):
            return
        self.runs += released
        first, turn = len(self._rows) // len(_COLUMNS), 0
        if run.conversation is not None:
            first, turn = self._conversations.get(run.conversation, (first, 0))
            self._conversations[run.conversation] = first, (turn := turn + 1)
        domain = self._domains.setdefault(run.domain, len(self._domains))
        # A crash is quick and cheap, which is no saving.
        spent = (None, None, None) if run.error else (run.cost, run.tokens, run.seconds)
        values = (run.score, run.refused, bool(run.error), *spent)
        self._rows.extend((run.number, at, released, domain, first, turn))
        self._rows.extend([math.nan if value is None else value for value in values])

    def concurrent(self) -> Sample:
        """The runs from the days on which both versions were served, compared day by day."""
        columns = self._columns()
        at, released = columns["at"], columns["released"] > 0
        if not released.any() or released.all():
            return _sample(columns, released & False, at)
        first, since = at[released].min(), seconds_of(self.subject.since)
        # Servers may get a release long after it was made, and a clone may hear of it after they do.
        start = max(since, first - _TOGETHER) if since <= first else first
        end = min(at[released].max(), at[~released].max()) + _TOGETHER
        # A call without a conversation always gets the release, and may be another kind of traffic.
        strata = (at - start) // DAY * 2 + (columns["turn"] > 0)
        return _sample(columns, (start <= at) & (at <= end), strata)

    def before_and_after(self, baseline_runs: int) -> Sample:
        """The release's runs and the baseline's latest, compared by domain and by depth in a conversation.

        Depth matters because a new release's conversations are all young.
        """
        columns = self._columns()
        chosen = columns["released"] > 0
        earlier = np.flatnonzero(~chosen)
        chosen[earlier[np.argsort(columns["at"][earlier], kind="stable")[-baseline_runs:]]] = True
        depth = np.minimum(np.log2(np.maximum(columns["turn"], 1)).astype(int), 3)
        return _sample(columns, chosen, columns["domain"] * 4 + depth)

    def _columns(self) -> dict[str, np.ndarray]:
        table = np.frombuffer(self._rows).reshape(-1, len(_COLUMNS))
        return dict(zip(_COLUMNS, table.T, strict=True))

    def _fill_scores(self, store: RunStore) -> None:
        columns = self._columns()
        numbers, scores = columns["number"], columns["score"]
        unscored = json.dumps(numbers[np.isnan(scores)].astype(int).tolist())
        query = "SELECT number, score FROM json_each(?) JOIN runs ON number = value WHERE score NOT NULL"
        for number, score in store.db.execute(query, [unscored]):
            scores[np.searchsorted(numbers, number)] = score


def _sample(columns: dict[str, np.ndarray], chosen: np.ndarray, strata: np.ndarray) -> Sample:
    """Of the chosen runs, those whose stratum has runs of both versions."""
    rows = np.flatnonzero(chosen)
    released, strata = columns["released"][rows] > 0, strata[rows].astype(int)
    ours = np.bincount(strata, released)
    shared = ((ours > 0) & (ours < np.bincount(strata)))[strata]
    rows = rows[shared]
    values = {name: columns[name][rows] for name in _VALUES}
    return Sample(released[shared], strata[shared], columns["conversation"][rows].astype(int), values)
