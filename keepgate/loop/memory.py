"""`search.db`: a pool's edits and trials, which one run hands to the next."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from keepgate.config.edits import Edit
from keepgate.evaluation.store import open_cache
from keepgate.search import MEMORY, Trial

_DROPPED_KEPT = 2000


@dataclass(frozen=True)
class Member:
    """An edit in a pool."""

    edit: Edit
    proposer: str
    rationale: str
    written_from: list[str]
    status: str = "open"
    """`open`, `dropped`, or `live` once it is released."""


@dataclass(frozen=True)
class Observation:
    trial: Trial
    score: float | None
    cost: float | None
    lapse: float | None
    """A refusal or a hallucination."""
    output: str
    """Kept for failures, which proposers are shown."""


class Memory:
    def __init__(self, path: Path) -> None:
        db = open_cache(path)
        text = dict.fromkeys(("id", "edit", "proposer", "rationale", "written_from", "status"), str)
        db.table("edits").create(text, pk="id", if_not_exists=True)
        planned = {"id": int, "run": str, "round": int, "mixture": str, "case_key": str, "case_digest": str}
        observed = {"done": int, "score": float, "cost": float, "lapse": float, "output": str}
        db.table("trials").create(planned | observed, pk="id", if_not_exists=True)
        db.table("trials").create_index(["run", "round"], if_not_exists=True)
        db.table("facts").create({"name": str, "value": str}, pk="name", if_not_exists=True)
        self._db: sqlite3.Connection = db.conn

    def close(self) -> None:
        self._db.close()

    def holds_for(self, version: str, fingerprint: str) -> bool:
        """Whether the trials were made on this released version, with this target and scorer."""
        facts = dict(self._db.execute("SELECT name, value FROM facts"))
        return facts == {"version": version, "fingerprint": fingerprint}

    def start_over(self, version: str, fingerprint: str) -> None:
        """Forget the evidence, and keep the ideas that were still open."""
        with self._db:
            self._db.execute("DELETE FROM trials")
            self._db.execute("DELETE FROM edits WHERE status != 'open'")
            facts = [("version", version), ("fingerprint", fingerprint)]
            self._db.executemany("REPLACE INTO facts VALUES (?, ?)", facts)

    def forget_the_oldest(self) -> None:
        """Trials beyond what the search remembers, and old dropped edits that no other trial holds."""
        with self._db:
            self._db.execute("DELETE FROM trials WHERE id <= (SELECT max(id) FROM trials) - ?", (MEMORY,))
            query = "SELECT id FROM edits WHERE status = 'dropped' ORDER BY rowid DESC LIMIT -1 OFFSET ?"
            if old := {id for (id,) in self._db.execute(query, (_DROPPED_KEPT,))}:
                old -= {
                    id
                    for (mixture,) in self._db.execute("SELECT mixture FROM trials")
                    for id in mixture.split()
                }
                self._db.executemany("DELETE FROM edits WHERE id = ?", [(id,) for id in old])

    def members(self) -> list[Member]:
        rows = self._db.execute(
            "SELECT edit, proposer, rationale, written_from, status FROM edits ORDER BY rowid"
        )
        return [
            Member(Edit.from_json(json.loads(edit)), proposer, json.loads(why), json.loads(shown), status)
            for edit, proposer, why, shown, status in rows
        ]

    def add(self, members: Iterable[Member]) -> None:
        rows = [
            (
                m.edit.id,
                json.dumps(m.edit.to_json()),
                m.proposer,
                json.dumps(m.rationale),
                json.dumps(m.written_from),
            )
            for m in members
        ]
        with self._db:
            self._db.executemany("INSERT OR IGNORE INTO edits VALUES (?, ?, ?, ?, ?, 'open')", rows)

    def mark(self, statuses: Mapping[str, str], version: str | None = None) -> None:
        """`version` is the release that the marks amount to."""
        with self._db:
            self._db.executemany("UPDATE edits SET status = ?2 WHERE id = ?1", statuses.items())
            if version:
                self._db.execute("UPDATE facts SET value = ? WHERE name = 'version'", (version,))

    def plan(self, run: str, round: int, trials: Sequence[Trial], digests: Sequence[str]) -> None:
        rows = [(run, round, " ".join(t.mixture), t.case, d) for t, d in zip(trials, digests, strict=True)]
        with self._db:
            self._db.executemany(
                "INSERT INTO trials VALUES (NULL, ?, ?, ?, ?, ?, 0, NULL, NULL, NULL, NULL)", rows
            )

    def planned(self, run: str, round: int) -> bool:
        query = "SELECT 1 FROM trials WHERE run = ? AND round = ?"
        return self._db.execute(query, (run, round)).fetchone() is not None

    def unfinished(self, after: int) -> dict[int, Trial]:
        query = "SELECT id, mixture, case_key FROM trials WHERE id > ? AND NOT done ORDER BY id"
        return {
            n: Trial(tuple(mixture.split()), case) for n, mixture, case in self._db.execute(query, (after,))
        }

    def finish(self, observations: Mapping[int, Observation], abandoned: Iterable[int]) -> None:
        rows = [
            (o.score, o.cost, o.lapse, json.dumps(o.output), number) for number, o in observations.items()
        ]
        with self._db:
            self._db.executemany(
                "UPDATE trials SET done = 1, score = ?, cost = ?, lapse = ?, output = ? WHERE id = ?", rows
            )
            self._db.executemany("UPDATE trials SET done = -1 WHERE id = ?", [(n,) for n in abandoned])

    def observations(self) -> Iterator[tuple[Observation, str]]:
        """The latest ones, oldest first, each with the digest that its case had."""
        columns = "mixture, case_key, case_digest, output, score, cost, lapse"
        rows = self._db.execute(f"SELECT {columns} FROM trials WHERE done = 1 ORDER BY id")
        for mixture, case, digest, output, score, cost, lapse in rows:
            trial = Trial(tuple(mixture.split()), case)
            yield Observation(trial, score, cost, lapse, json.loads(output)), digest
