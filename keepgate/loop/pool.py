"""The edits under trial: the search's ids, tied to real edits, configs and cases."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController

from keepgate.config.edits import Edit, applies, combine
from keepgate.loop.boundary import Boundary
from keepgate.loop.memory import Member, Memory, Observation
from keepgate.project.inputs import case_digest
from keepgate.records import Case, Config
from keepgate.search import Entry, Search, Standing, Trial


class Pool:
    def __init__(
        self, memory: Memory, search: Search, base: Config, boundary: Boundary, cases: Sequence[Case]
    ) -> None:
        self.memory, self.search, self._base, self._boundary = memory, search, base, boundary
        self.cases = {case.key: case for case in cases}
        self.members: dict[str, Member] = {}
        self.observed = 0
        # The search's matrices are small: more threads only cost time, and take cores from the target.
        self._blas = ThreadpoolController().select(user_api="blas")
        self._outputs: dict[str, str] = {}
        self._combined = lru_cache(maxsize=512)(self._combine)
        self.fits = lru_cache(maxsize=512)(self._fits)
        for member in memory.members():
            self._enter(member if self._still_possible(member) else replace(member, status="dropped"))
        for observation, digest in memory.observations():
            if (case := self.cases.get(observation.trial.case)) and case_digest(case) == digest:
                self.observe(observation)
        self.standing: Standing = self.refit()

    def edits(self, mixture: Iterable[str]) -> list[Edit]:
        """A mixture's edits on top of the released version. An id that the firewall never saw has none."""
        found = (self.members.get(id) for id in mixture)
        return [member.edit for member in found if member and member.status != "live"]

    def config(self, mixture: Iterable[str]) -> Config:
        return self._combined(tuple(mixture))

    def admit(self, members: Iterable[Member]) -> list[Member]:
        """Add the edits that are new, and give those back."""
        new = list({m.edit.id: m for m in members if m.edit.id not in self.members}.values())
        self.memory.add(new)
        for member in new:
            self._enter(member)
        return new

    def observe(self, observation: Observation) -> None:
        self.search.observe(observation.trial, observation.score, observation.cost, observation.lapse)
        self.observed += 1
        if observation.score is not None and observation.score < 1:
            self._outputs[observation.trial.case] = observation.output

    def refit(self) -> Standing:
        with self._blas.limit(limits=1):
            self.standing = self.search.refit(self.fits)
        return self.standing

    def plan(self, spent: int, left: int) -> list[Trial]:
        with self._blas.limit(limits=1):
            return self.search.plan(spent, left, self.fits)

    def failures(self, count: int) -> dict[str, dict[str, Any]]:
        """Search cases that fail under the best mixture so far, by key."""
        cases = (self.cases[key] for key in self.search.failures(count))
        return {
            case.key: {
                "input": case.input,
                "target": case.target if isinstance(case.target, str) else list(case.target),
                "output": self._outputs.get(case.key, ""),
            }
            for case in cases
        }

    def account(self, id: str) -> dict[str, Any]:
        """What the trace says of an edit: what it is, whose it is, and its estimated gain and cost."""
        member = self.members[id]
        edit = member.edit
        told = {"summary": edit.summary, "kind": edit.kind, "scope": edit.scope, "proposer": member.proposer}
        return asdict(self.search.estimate(id)) | told | {"rationale": member.rationale}

    def drop(self, ids: Iterable[str]) -> None:
        dropped = [id for id in ids if id in self.members and self.members[id].status == "open"]
        for id in dropped:
            self.search.drop(id)
        self._mark(dict.fromkeys(dropped, "dropped"))

    def released(self, mixture: Sequence[str], version: str) -> None:
        """Let the next run go on from the release, with the evidence that it has."""
        factors = {edit.factor for edit in self.edits(mixture)}
        statuses = {}
        for id, member in self.members.items():
            if member.status == "live" and member.edit.factor in factors:
                statuses[id] = "dropped"
            elif member.status == "dropped" and member.edit.value is not None:
                # Nothing proposes a parameter's level twice, and it may suit the new version.
                statuses[id] = "open"
        self._mark(statuses | {id: "live" for id in mixture if id in self.members}, version)

    def _mark(self, statuses: Mapping[str, str], version: str | None = None) -> None:
        self.memory.mark(statuses, version)
        self.members |= {id: replace(self.members[id], status=status) for id, status in statuses.items()}

    def _enter(self, member: Member) -> None:
        edit = member.edit
        self.members[edit.id] = member
        entry = Entry(edit.id, edit.factor, edit.size, edit.value, frozenset(member.written_from))
        self.search.add(entry, member.status)

    def _still_possible(self, member: Member) -> bool:
        """An edit from an earlier run faces today's version, policy and sealed cases."""
        if member.status != "open":
            return True
        if not applies(self._base, member.edit):
            return False
        return self._boundary.check(self._base, combine(self._base, [member.edit])).allowed

    def _combine(self, mixture: tuple[str, ...]) -> Config:
        return combine(self._base, self.edits(mixture))

    def _fits(self, mixture: tuple[str, ...]) -> bool:
        config = self.config(mixture)
        return config == self._base or self._boundary.check_series(config).allowed
