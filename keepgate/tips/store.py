"""Drafts, grades and the error registry. They share `runs.db`, so a run is learned from exactly once."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, dataclass, fields
from typing import Any

from keepgate.config.values import digest
from keepgate.project.folder import Folder
from keepgate.runs.records import ObservedRun
from keepgate.runs.store import RunStore
from keepgate.tips.records import GradedRun, KnownError, Review, Saving, Tip

SAMPLE = 16
"""A draft is worded from its first inputs. Later ones only add to its evidence."""
_UNSCORED = 0.75
_SCHEMA = (
    "TABLE IF NOT EXISTS grades (number INTEGER PRIMARY KEY, grade, note, triggers)",
    "TABLE IF NOT EXISTS faults (number, tool, error, fix)",
    "INDEX IF NOT EXISTS faults_by_run ON faults (number)",
    "TABLE IF NOT EXISTS findings (tip, number, worked, calls, usd, seconds, words,"
    " PRIMARY KEY (tip, number))",
    "INDEX IF NOT EXISTS findings_by_run ON findings (number)",
    "TABLE IF NOT EXISTS list_tools (name PRIMARY KEY)",
    "TABLE IF NOT EXISTS drafts (id PRIMARY KEY, kind, domain, pattern, gist, topic, tool, advice,"
    " text DEFAULT '', trigger DEFAULT '', reworded DEFAULT 0, offered DEFAULT 0, stale DEFAULT 1,"
    " merged_into)",
)


@dataclass(frozen=True, slots=True)
class Draft:
    id: str
    kind: str
    domain: str | None
    pattern: str
    gist: str
    topic: str
    tool: str
    advice: str
    text: str
    trigger: str
    reworded: bool
    offered: int
    """How many runs it had when it was last proposed. From then on its wording is fixed."""
    stale: bool
    runs: int
    worked: float
    """The sum of its runs' scores."""
    saving: Saving

    def tip(self, sources: Sequence[str] = ()) -> Tip:
        saving = None if self.saving == Saving() else self.saving
        words = (self.id, self.kind, self.domain, self.trigger, self.text)
        return Tip(*words, saving=saving, runs=self.runs, sources=tuple(sources))


class TipStore(RunStore):
    def __init__(self, folder: Folder) -> None:
        super().__init__(folder)
        with self._faults():
            for statement in _SCHEMA:
                self.db.execute(f"CREATE {statement}")

    def __enter__(self) -> TipStore:
        return self

    def note(self, run: ObservedRun, review: Review) -> None:
        """A later review of a run, after feedback, takes the place of the earlier one."""
        db, number = self.db, run.number
        db.execute(
            "UPDATE drafts SET stale = 1 WHERE id IN (SELECT tip FROM findings WHERE number = ?)", [number]
        )
        for table in ("grades", "faults", "findings"):
            db.execute(f"DELETE FROM {table} WHERE number = ?", [number])
        grade = (number, review.grade, review.note, " ".join(review.triggers))
        db.execute("INSERT INTO grades VALUES (?, ?, ?, ?)", grade)
        db.executemany(
            "INSERT INTO faults VALUES (?, ?, ?, ?)", [(number, *astuple(f)) for f in review.faults]
        )
        db.executemany("INSERT OR IGNORE INTO list_tools VALUES (?)", [(tool,) for tool in review.list_tools])
        worked = (0.0 if review.grade == 1 else _UNSCORED) if run.score is None else run.score
        for found in review.findings:
            id = tip_id(run.domain, found.pattern, found.gist.casefold())
            (tip,) = db.execute(
                "INSERT INTO drafts (id, kind, domain, pattern, gist, topic, tool, advice)"
                " VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET stale = 1"
                " RETURNING coalesce(merged_into, id)",
                (
                    id,
                    found.kind,
                    run.domain,
                    found.pattern,
                    found.gist,
                    found.topic,
                    found.tool,
                    found.advice,
                ),
            ).fetchone()
            # A person's correction is what worked, though the run that it corrects did not.
            credit = 1.0 if found.pattern == "corrected" else worked
            saving = found.saving
            row = (tip, number, credit, saving.calls, saving.usd, saving.seconds, " ".join(review.words))
            db.execute("INSERT OR IGNORE INTO findings VALUES (?, ?, ?, ?, ?, ?, ?)", row)

    def drafts(self) -> list[Draft]:
        """In the order in which they were first found."""
        columns = ", ".join(field.name for field in fields(Draft)[:-3])
        rows = self.db.execute(
            f"SELECT {columns}, count(number), total(worked), avg(calls), avg(usd), avg(seconds)"
            " FROM drafts LEFT JOIN findings ON tip = id WHERE merged_into IS NULL"
            " GROUP BY id HAVING count(number) OR offered ORDER BY drafts.rowid"
        )
        return [Draft(*_packed(row, 3, Saving)) for row in rows]

    def sources(self) -> dict[str, list[str]]:
        query = "SELECT tip, json_group_array(id) FROM findings JOIN runs USING (number) GROUP BY tip"
        return {tip: json.loads(ids) for tip, ids in self.db.execute(query)}

    def sample(self, tip: str) -> dict[str, list[str]]:
        """The words of the inputs that a draft is worded from, by key."""
        found: dict[str, list[str]] = {}
        query = "SELECT key, words FROM findings JOIN runs USING (number) WHERE tip = ? ORDER BY number"
        for key, words in self.db.execute(query, [tip]):
            found[key] = words.split()
            if len(found) == SAMPLE:
                break
        return found

    def rates(self, tip: str, moment: str) -> tuple[int, float, float]:
        """How often a tip's pattern has occurred since a moment, and its share of runs before and since."""
        query = "SELECT total(at < ?1), total(at >= ?1) FROM runs WHERE source = 'production'"
        runs = self.db.execute(query, [moment]).fetchone()
        hits = self.db.execute(
            f"{query} AND number IN (SELECT number FROM findings WHERE tip = ?2)", [moment, tip]
        )
        before, since = hits.fetchone()
        return int(since), before / max(runs[0], 1), since / max(runs[1], 1)

    def answered(self) -> list[str]:
        """The drafts that warn of an error which some run of their domain has mended."""
        mended = "SELECT DISTINCT domain, tool, faults.error FROM faults JOIN runs USING (number)"
        query = (
            f"SELECT id FROM drafts JOIN ({mended} WHERE fix NOT NULL) AS mended"
            " ON drafts.domain IS mended.domain AND drafts.tool = mended.tool AND gist = error"
        )
        return [id for (id,) in self.db.execute(query)]

    def list_tools(self) -> list[str]:
        return [name for (name,) in self.db.execute("SELECT name FROM list_tools ORDER BY name")]

    def word(self, tip: str, text: str, trigger: str, *, reworded: bool) -> None:
        change = (
            "UPDATE drafts SET text = ?, trigger = ?, reworded = ?, stale = 0 WHERE id = ? AND NOT offered"
        )
        self.db.execute(change, (text, trigger, reworded, tip))

    def offer(self, draft: Draft) -> None:
        """The wording is written again, in case a `learn` has changed it since it was read."""
        change = "UPDATE drafts SET offered = ?, text = ?, trigger = ? WHERE id = ?"
        self.db.execute(change, (draft.runs, draft.text, draft.trigger, draft.id))

    def merge(self, kept: str, merged: str) -> None:
        self.db.execute("UPDATE OR REPLACE findings SET tip = ? WHERE tip = ?", (kept, merged))
        self.db.execute("UPDATE drafts SET merged_into = ?1 WHERE ?2 IN (id, merged_into)", (kept, merged))
        self.db.execute("UPDATE drafts SET stale = 1 WHERE id = ?", [kept])

    def errors(self) -> list[KnownError]:
        rows = self.db.execute(
            "SELECT domain, tool, faults.error, count(*), count(fix), max(fix), max(at)"
            " FROM faults JOIN runs USING (number) GROUP BY 1, 2, 3 ORDER BY 4 DESC, 1, 2, 3"
        )
        return [KnownError(*row) for row in rows]

    def graded(self, grade: int | None) -> Iterator[GradedRun]:
        """Newest first."""
        rows = self.db.execute(
            "SELECT id, at, domain, input, grade, note, triggers FROM grades JOIN runs USING (number)"
            " WHERE ?1 IS NULL OR grade = ?1 ORDER BY number DESC",
            [grade],
        )
        return (GradedRun(*_packed(row, 1, lambda names: tuple(names.split()))) for row in rows)


def _packed(row: Sequence[Any], columns: int, pack: Callable[..., Any]) -> list[Any]:
    """The row, with its last columns as one value."""
    return [*row[:-columns], pack(*row[-columns:])]


def tip_id(*parts: object) -> str:
    return digest(list(parts))[:10]
