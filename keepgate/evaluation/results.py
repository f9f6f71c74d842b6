"""Paid results, and when one may stand in for a call."""

from __future__ import annotations

from dataclasses import asdict, dataclass

from keepgate.evaluation.messages import Setup
from keepgate.evaluation.outside import Modules
from keepgate.evaluation.store import Store
from keepgate.project.folder import Folder
from keepgate.project.inputs import case_digest, digest
from keepgate.records import Case, Outcome, Reply
from keepgate.secrets import redact_all


@dataclass(frozen=True, slots=True)
class Stored:
    outcome: Outcome
    occasion: str
    """The comparison in which it was timed. Empty for a result from the search."""


class Results:
    def __init__(self, setup: Setup, store: Store, scorer_sees_case: bool) -> None:
        self._setup, self._store, self._scorer_sees_case = setup, store, scorer_sees_case
        self._modules = Modules(Folder(setup.root))

    def get(self, version: str, case: Case, *, any_crash: bool = False) -> Stored | None:
        """A failure may not recur, so it stands only in its own run."""
        if not (found := self._store.get(self._key(version, case))):
            return None
        outcome = Outcome(**found["outcome"])
        lasting = outcome.status == "ok" or (any_crash and outcome.status == "crashed")
        return Stored(outcome, found["occasion"]) if lasting or found["run"] == self._setup.run else None

    def put(self, version: str, case: Case, outcome: Outcome, occasion: str) -> None:
        self._modules.list_new()
        key = self._key(version, case)
        self._store.put(key, self._value(outcome, occasion))
        # An answer that the judge failed on is judged again, and not paid for again.
        if outcome.status != "unscored" and self._store.get(f"{key}:reply:0"):
            self._store.forget(f"{key}:reply:")

    def amend(self, version: str, case: Case, outcome: Outcome, occasion: str) -> None:
        self._store.amend(self._key(version, case), self._value(outcome, occasion))

    def reply(self, version: str, case: Case, repeat: int) -> Reply | None:
        """An answer whose outcome was never stored. Its timing is from another moment."""
        found = self._store.get(f"{self._key(version, case)}:reply:{repeat}")
        return Reply(**found | {"seconds": None}) if found else None

    def put_reply(self, version: str, case: Case, repeat: int, reply: Reply) -> None:
        self._modules.list_new()
        self._store.put(f"{self._key(version, case)}:reply:{repeat}", redact_all(asdict(reply)))

    def spoil(self, version: str) -> None:
        """The version has been judged with crashes, whose cause a person may now mend."""
        self._store.put(f"{self._prefix(version)}spoiled", self._setup.run)

    def reopen(self, version: str) -> None:
        """Have a spoiled version run afresh, on every case."""
        if self._store.get(f"{self._prefix(version)}spoiled") not in (None, self._setup.run):
            self._store.forget(self._prefix(version))

    def _value(self, outcome: Outcome, occasion: str) -> dict[str, object]:
        return {"outcome": asdict(outcome), "occasion": occasion, "run": self._setup.run}

    def _prefix(self, version: str) -> str:
        return f"{self._setup.fingerprint}:{version}:"

    def _key(self, version: str, case: Case) -> str:
        labels = digest(case.id, case.domain) if self._scorer_sees_case else ""
        return f"{self._prefix(version)}{case_digest(case)}{labels}"
