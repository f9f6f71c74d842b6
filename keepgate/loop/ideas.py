"""Asking proposers for as many new candidates as the pool wants, and resting those that have none."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice
from typing import TYPE_CHECKING, Any, TypedDict

from keepgate.config.changes import PROMPT
from keepgate.config.values import merged, version_of
from keepgate.evaluation.messages import Answer, Question
from keepgate.proposers.room import Room

if TYPE_CHECKING:
    from keepgate.loop.run import Run

_TIPS = "tips"
_FAILURES_SHOWN = 4
_DENIALS_SHOWN = 8
_BARREN_CALLS = 3
_FRUITLESS_PROPOSALS = 12


class Proposal(TypedDict):
    proposer: str
    candidate: dict[str, Any]
    kept: list[str]
    """The edits that were in the config that the proposer saw."""
    shown: list[str]
    """The cases that it saw."""


@dataclass
class _Record:
    calls: int = 0
    offered: int = 0
    barren: int = 0
    """Calls in a row that brought nothing new."""
    fruitless: int = 0
    """Proposals in a row that put no edit in the pool."""

    @property
    def awake(self) -> bool:
        return self.barren < _BARREN_CALLS and self.fruitless < _FRUITLESS_PROPOSALS

    def calls_for(self, wanted: float) -> int:
        """Trust grows with yield, so that a proposer with one idea is not paid fifty times for it."""
        each = max(self.offered / max(self.calls, 1), 1)
        trusted = 8 * self.offered if self.calls > 1 and not self.barren else 1 + bool(self.offered)
        return min(math.ceil(wanted / each), trusted)


class Ideas:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._records = {name: _Record() for name in run.proposers}
        self._seen: set[str] = set()
        earlier = islice(run.trace.events("decision", verdicts=["denied"]), _DENIALS_SHOWN)
        # A person's file may quote a sealed case, and so may the reason for denying it.
        self._denials = deque(
            (e.body for e in earlier if "summary" in e.body and e.body["proposer"] in self._records),
            _DENIALS_SHOWN,
        )
        self.problem: str | None = None
        self._crashes: set[bool] = set()

    @property
    def all_crashed(self) -> bool:
        """Whether every call of a proposer has raised. An unreadable reply is not a crash."""
        return self._crashes == {True}

    @property
    def waiting(self) -> bool:
        """Whether there are drafted tips, or removals of live ones, that this run has yet to take up."""
        return bool(self._tips)

    @property
    def dry(self) -> bool:
        return not self.waiting and not any(record.awake for record in self._records.values())

    def gather(self, round: int, kept: list[str], asked: Sequence[str]) -> tuple[list[Proposal], list[str]]:
        """New proposals, and the keys of the questions whose answers the next round collects."""
        run, pool = self._run, self._run.pool
        # Tips are written already and may save cost where nothing fails, so they do not wait to be wanted.
        proposals, self._tips = self._collect(asked) + self._tips, []
        for wave in count():
            wanted = (pool.search.wanted(run.spent, run.left) if pool.observed else 0) - len(proposals)
            if wanted <= 0 or self.dry:
                break
            keys = self._ask(f"{run.id}:{round}:{wave}", kept, wanted)
            if run.overlaps and len(pool.search.open) + len(proposals) >= wanted:
                return proposals, keys
            proposals += self._collect(keys)
        return proposals, []

    def denied(self, decision: dict[str, Any]) -> None:
        self._denials.appendleft(decision)
        self.admitted(decision["proposer"], 0)

    def admitted(self, proposer: str, edits: int) -> None:
        if record := self._records.get(proposer):
            record.fruitless = 0 if edits else record.fruitless + 1

    def wake(self) -> None:
        """The best config has changed, so every proposer gets another chance."""
        for record in self._records.values():
            record.barren = min(record.barren, _BARREN_CALLS - 1)
            record.fruitless = min(record.fruitless, _FRUITLESS_PROPOSALS - 1)

    @cached_property
    def _tips(self) -> list[Proposal]:
        run, request = self._run, self._run.request
        asked = (
            request.purpose == "run" and request.candidate is None and _TIPS in (request.proposers or [_TIPS])
        )
        learned = (run.folder.data / "runs.db").exists() or run.base.config.get("tips")
        if not (asked and learned and Room(run.boundary.room()["permitted"]).rule_for(PROMPT, "tips")):
            return []
        from keepgate.loop.settling import settle
        from keepgate.tips.offers import offers

        pool, policy = run.pool, run.inputs.policy.hash
        open = {id for id, member in pool.members.items() if member.status == "open"}
        found = offers(run.folder, run.trace, run.base.config, run.settings.tips, policy, open)
        withdrawn = [pool.account(id) | {"reason": why} for id, why in found.withdrawn.items() if id in open]
        settle(run, "rolled_back", withdrawn)
        # The pool admits no edit twice, so one that is due again is reopened, for the next run to load.
        known = {offer.edit for offer in found.new} & pool.members.keys()
        pool.memory.mark(dict.fromkeys(known, "open"))
        return [
            Proposal(proposer=_TIPS, candidate=offer.candidate, kept=[], shown=offer.written_from)
            for offer in found.new
            if offer.edit not in known
        ]

    def _ask(self, prefix: str, kept: list[str], wanted: int) -> list[str]:
        pool = self._run.pool
        awake = {name: record for name, record in self._records.items() if record.awake}
        denials = [
            {"summary": denial["summary"], "reason": denial["reason"]}
            for denial in self._denials
            if "sealed" not in denial["rule"]
        ]
        questions = []
        for name, record in awake.items():
            for n in range(record.calls_for(wanted / len(awake))):
                failures = pool.failures(_FAILURES_SHOWN)
                key = f"{prefix}:{name}:{n}"
                questions.append(Question(key, name, pool.config(kept), kept, failures, denials))
        self._run.worker.call("ask", questions)
        return [question.key for question in questions]

    def _collect(self, keys: Sequence[str]) -> list[Proposal]:
        answers: list[Answer] = self._run.worker.call("answers", keys) if keys else []
        return [proposal for answer in answers for proposal in self._new_in(answer)]

    def _new_in(self, answer: Answer) -> list[Proposal]:
        run, record = self._run, self._records.get(answer.proposer, _Record())
        self._crashes.add(answer.crashed)
        if answer.problem:
            self.problem = f"The proposer {answer.proposer} failed: {answer.problem}"
            body = {"proposer": answer.proposer, "reason": answer.problem}
            run.trace.append("unusable", body, run=run.id, key=f"unusable:{answer.key}")
            run.tell(self.problem)
        before = run.pool.config(answer.kept)
        versions = {version_of(merged(before, candidate)): candidate for candidate in answer.candidates}
        new = [candidate for version, candidate in versions.items() if version not in self._seen]
        self._seen.update(versions)
        record.calls += 1
        record.offered += len(new)
        record.barren = 0 if new else record.barren + 1
        return [
            Proposal(proposer=answer.proposer, candidate=c, kept=answer.kept, shown=answer.shown) for c in new
        ]
