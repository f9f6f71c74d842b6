"""From files to the search and sealed cases."""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from pathlib import Path

from keepgate.cases.columns import Columns
from keepgate.cases.fields import FieldError, Row, case_of
from keepgate.cases.objects import read_objects
from keepgate.cases.separated import read_separated
from keepgate.cases.text import MAX_BYTES
from keepgate.errors import SetupError
from keepgate.records import Case

MAX_ROWS = 2_000_000

_content = attrgetter("input", "target", "id", "domain", "must_pass", "relevant", "context")


@dataclass(frozen=True)
class Cases:
    rows: tuple[Case, ...]
    """Every row in the order read, duplicates too."""
    search: tuple[Case, ...]
    """One case a key, sorted by key, as `sealed` is."""
    sealed: tuple[Case, ...]

    @cached_property
    def digest(self) -> str:
        """Changes with what the cases say, and not with their order, their format or what has been seen."""
        cases = sorted(self.search + self.sealed, key=attrgetter("key"))
        digest = hashlib.sha256()
        for start in range(0, len(cases), 1000):
            digest.update(json.dumps([_content(case) for case in cases[start : start + 1000]]).encode())
        return digest.hexdigest()


def load_cases(
    paths: Sequence[Path],
    columns: Mapping[str, str] | None = None,
    *,
    seen: Collection[str] = (),
    without: Collection[str] = (),
) -> Cases:
    """`columns` maps our names to theirs. Keys in `seen` are never sealed, those in `without` left out."""
    names, seen, without = Columns(columns or {}), set(seen), set(without)
    rows = tuple(
        replace(case, split="search") if case.key in seen else case
        for path in paths
        for case in _read(Path(path), names)
        if case.key not in without
    )
    cases = _one_a_key(rows)
    return Cases(
        rows,
        search=tuple(case for case in cases if case.split == "search"),
        sealed=tuple(case for case in cases if case.split == "sealed"),
    )


def _read(path: Path, columns: Columns) -> Iterator[Case]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise SetupError(f"{path}: is larger than {MAX_BYTES:,} bytes. Use a sample of it.")
        for count, (line, values) in enumerate(_rows(path, columns), 1):
            if count > MAX_ROWS:
                raise SetupError(f"{path}:{line}: more than {MAX_ROWS:,} cases. Use a sample of them.")
            try:
                yield case_of(values)
            except FieldError as error:
                raise SetupError(f"{path}:{line}: {error}") from None
    except OSError as error:
        raise SetupError(f"{path}: cannot read cases ({error.strerror or error}). Check the path.") from None


def _rows(path: Path, columns: Columns) -> Iterator[Row]:
    match path.suffix.lower():
        case ".csv" | ".tsv" | ".txt":
            return read_separated(path, columns)
        case ".json" | ".jsonl" | ".ndjson":
            return read_objects(path, columns)
        case ".xlsx" | ".xlsm":
            from keepgate.cases.workbook import read_workbook

            return read_workbook(path, columns)
    raise SetupError(f"{path}: is no file of cases. Give a .csv, .tsv, .json, .jsonl or .xlsx file.")


def _one_a_key(rows: Iterable[Case]) -> list[Case]:
    first: dict[str, Case] = {}
    repeated: dict[str, list[Case]] = {}
    for row in rows:
        if (earlier := first.setdefault(row.key, row)) is not row:
            repeated.setdefault(row.key, [earlier]).append(row)
    first.update((key, _merged(same)) for key, same in repeated.items())
    return [first[key] for key in sorted(first)]


def _merged(rows: Sequence[Case]) -> Case:
    """One case for rows with one input, whatever their order.

    The target given most often is right, and so is each of a tie. Where some rows are `must_pass`
    only they vote, so that a stray duplicate cannot weaken a check.
    """
    voters = [row for row in rows if row.must_pass] or rows
    votes = Counter(target for row in voters for target in row.targets)
    most = max(votes.values())
    targets = tuple(sorted(target for target, count in votes.items() if count == most))
    ranked = sorted(rows, key=lambda row: (votes[row.targets[0]] < most, repr(_content(row))))
    labelled = [row.relevant for row in ranked if row.relevant is not None]
    return replace(
        ranked[0],
        target=targets[0] if len(targets) == 1 else targets,
        id=next((row.id for row in ranked if row.id), None),
        domain=next((row.domain for row in ranked if row.domain), None),
        must_pass=voters[0].must_pass,
        relevant=tuple(dict.fromkeys(name for names in labelled for name in names)) if labelled else None,
        context=next((row.context for row in ranked if row.context), None),
    )
