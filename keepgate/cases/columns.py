"""Which of a file's columns holds which field of a case."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from keepgate.errors import SetupError

_ANSWERS = ("answer", "answers", "expected", "expected_output", "expected_answer", "ideal", "ground_truth")
USUAL_NAMES = {
    "input": ("question", "text", "query", "prompt", "message", "utterance", "sentence", "user_input"),
    "target": (*_ANSWERS, "reference", "label", "category", "intent", "class", "output", "response"),
    "id": (),
    "domain": (),
    "must_pass": (),
    "relevant": ("relevant_docs", "relevant_documents", "relevant_ids"),
    "context": ("contexts",),
}
REQUIRED = ("input", "target")
_NOT_PART_OF_A_NAME = re.compile(r"[\s_\-?:*\ufeff\u200b]+")


def plain_name(name: str) -> str:
    """`Must pass`, `must-pass` and `mustPass` are one name."""
    return _NOT_PART_OF_A_NAME.sub("", name).casefold()


class Columns:
    """The usual names, overruled by the `columns` setting (our name -> theirs)."""

    def __init__(self, named: Mapping[str, str]) -> None:
        for field in named:
            if field not in USUAL_NAMES:
                raise SetupError(
                    f"`columns` names {field!r}, which is no field of a case. Write our name first, as in "
                    f"`columns: {{input: your column}}`. The fields are {', '.join(USUAL_NAMES)}."
                )
        self._named = dict(named)
        self._taken = {plain_name(name) for name in named.values()}
        self._usual = {field: {plain_name(name) for name in names} for field, names in USUAL_NAMES.items()}

    def recognised(self, names: Sequence[str]) -> int:
        """How many of the required fields these names offer; a header offers both."""
        plain = [plain_name(name) for name in names]
        return sum(bool(self._candidates(field, plain)) for field in REQUIRED)

    def find(self, names: Sequence[str], where: str) -> dict[str, int]:
        """The position of each field that is present."""
        plain = [plain_name(name) for name in names]
        found = {}
        for field in USUAL_NAMES:
            places = self._candidates(field, plain)
            if len(places) > 1:
                raise SetupError(f"{where}: {_ambiguous(field, [names[place] for place in places])}")
            if places:
                found[field] = places[0]
            elif field in REQUIRED:
                raise SetupError(f"{where}: {self.missing(field, names)}")
        return found

    def check_named(self, present: set[str], names: Sequence[str], where: str) -> None:
        """A misspelled optional column would otherwise switch its check off without a word."""
        for field in self._named:
            if field not in present:
                raise SetupError(f"{where}: {self.missing(field, names)}")

    def missing(self, field: str, names: Sequence[str]) -> str:
        shown = ", ".join(repr(name[:40]) for name in names[:12]) or "none"
        if field in self._named:
            return (
                f"no column is called {self._named[field]!r}, which `columns` names as the {field}. "
                f"Found {shown}. Correct the name."
            )
        return (
            f"no column holds the {field}. Found {shown}. Call one `{field}`, "
            f"or name it in keepgate.yaml: `columns: {{{field}: NAME}}`."
        )

    def _candidates(self, field: str, plain: Sequence[str]) -> list[int]:
        if field in self._named:
            wanted = plain_name(self._named[field])
            return [place for place, name in enumerate(plain) if name == wanted]
        free = [(place, name) for place, name in enumerate(plain) if name not in self._taken]
        ours = plain_name(field)
        if own := [place for place, name in free if name == ours]:
            return own
        usual = [(place, name) for place, name in free if name in self._usual[field]]
        # Beside an answer, a category says what the question is about.
        answered = any(name in map(plain_name, _ANSWERS) for _, name in usual)
        return [place for place, name in usual if not (answered and name == "category")]


def _ambiguous(field: str, names: Sequence[str]) -> str:
    shown = " and ".join(repr(name) for name in names[:5])
    if len({plain_name(name) for name in names}) == 1:
        return f"the columns {shown} have the same name. Rename or remove one."
    return (
        f"the columns {shown} could each be the {field}. "
        f"Call the right one `{field}`, "
        f"or name it in keepgate.yaml: `columns: {{{field}: {names[0].strip()}}}`."
    )
