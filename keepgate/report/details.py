"""What an opened decision shows beyond its own record: its diff, and the text of its cases."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Sequence
from dataclasses import dataclass, replace

from keepgate.config.changes import diff_text
from keepgate.errors import KeepgateError
from keepgate.project.folder import Folder
from keepgate.project.history import Decision
from keepgate.project.settings import read_settings
from keepgate.records import Case
from keepgate.secrets import redact
from keepgate.trace import Trace
from keepgate.wording import one_line

CASES_SHOWN = 40
MOST_LINES = 150
MOST_CHARACTERS = 12_000
_LONGEST_CASE = 300
_LINE_KINDS = {"+": "added", "-": "removed", "@": "gap"}


@dataclass(frozen=True)
class Excerpt:
    lines: list[str]
    whole: bool

    @classmethod
    def of(cls, text: str) -> Excerpt:
        lines = text[:MOST_CHARACTERS].removesuffix("\n").split("\n")
        return cls(lines[:MOST_LINES], len(text) <= MOST_CHARACTERS and len(lines) <= MOST_LINES)


@dataclass(frozen=True)
class ShownCase:
    key: str
    input: str | None = None
    """None for a case that the project no longer has."""
    target: str | None = None


class Details:
    def __init__(self, folder: Folder, trace: Trace) -> None:
        self._folder, self._trace = folder, trace
        self._cases: dict[tuple[str, ...], dict[str, Case]] = {}
        self.problem: str | None = None
        """Why the project's cases could not be read."""

    def diff(self, decision: Decision) -> Excerpt | None:
        text = decision.details.get("diff")
        if text is None and decision.verdict == "edited":
            try:
                before = self._trace.config(decision.details["base"])
            except KeepgateError:
                # A fresh clone knows the version before a person's edit only by name.
                return None
            text = diff_text(before, self._trace.config(str(decision.version)))
        # The first two lines name the file, which is always agent.yaml.
        return Excerpt.of(text.split("\n", 2)[-1]) if text else None

    def cases(self, decision: Decision, keys: Sequence[str]) -> list[ShownCase]:
        # A tuning is judged on files of its own, made from recent traffic.
        run = self._trace.get(f"run:{decision.run}")
        own = tuple(run.body["request"]["cases"] or ()) if run else ()
        found = ChainMap(self._read(()), self._read(own))
        return [_shown(key, found.get(key)) for key in keys[:CASES_SHOWN]]

    def _read(self, names: tuple[str, ...]) -> dict[str, Case]:
        """The cases in these files, or in the project's if none is named."""
        if names not in self._cases:
            try:
                files = read_settings(self._folder.settings).case_files
                rows = replace(files, names=names or files.names).read(self._folder).rows
            except KeepgateError as error:
                rows, self.problem = (), self.problem if names else redact(str(error))
            self._cases[names] = {case.key: case for case in rows}
        return self._cases[names]


def _shown(key: str, case: Case | None) -> ShownCase:
    if case is None:
        return ShownCase(key)
    # Redacted before it is cut, since half a secret would no longer be recognised.
    text, target = (one_line(redact(t), _LONGEST_CASE) for t in (case.input, " | ".join(case.targets)))
    return ShownCase(key, text, target)


def line_kind(line: str) -> str:
    return _LINE_KINDS.get(line[:1], "same")
