"""Files of runs, read a record at a time."""

from __future__ import annotations

import csv
import gzip
import json
import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any

from keepgate.errors import SetupError
from keepgate.runs.fields import RunError
from keepgate.runs.store import Located

MAX_LINE = 20_000_000
MAX_DOCUMENT = 200_000_000
_HEADER_WITHIN = 50
_Line = tuple[int, str | RunError]


def read_runs(path: Path) -> Iterator[Located]:
    """JSON Lines, JSON or separated text, perhaps gzipped. `-` is standard input."""
    name = "standard input" if str(path) == "-" else str(path)
    try:
        with _open(path) as file:
            lines = _lines(file)
            table = {".csv", ".tsv"} & {suffix.lower() for suffix in path.suffixes[-2:]}
            for number, record in _rows(lines, name) if table else _objects(lines, name):
                yield f"{name}:{number}", record
    except (OSError, EOFError) as error:
        why = getattr(error, "strerror", None) or error
        raise SetupError(f"{name} cannot be read ({why}). Name a file with one JSON run a line.") from None


def _open(path: Path) -> IO[bytes] | gzip.GzipFile:
    if str(path) == "-":
        return open(sys.stdin.fileno(), "rb", closefd=False)
    return gzip.open(path) if path.suffix == ".gz" else path.open("rb")


def _lines(file: IO[bytes] | gzip.GzipFile) -> Iterator[_Line]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_LINE + 1), b""), 1):
        if len(line) > MAX_LINE:
            while line and not line.endswith(b"\n"):
                line = file.readline(MAX_LINE)
            yield number, RunError(f"the line is longer than {MAX_LINE:,} bytes. Write one run a line.")
            continue
        try:
            yield number, line.decode("utf-8-sig")
        except UnicodeDecodeError:
            yield number, RunError("this is not UTF-8 text. Save the file as UTF-8.")


def _objects(lines: Iterator[_Line], name: str) -> Iterator[tuple[int, Any]]:
    for number, line in lines:
        if isinstance(line, RunError):
            yield number, line
        elif line.rstrip() in ("[", "{", "[{"):
            yield from _document(number, chain([(number, line)], lines), name)
        elif line.strip():
            yield from _values(number, line)


def _document(first: int, lines: Iterator[_Line], name: str) -> Iterator[tuple[int, Any]]:
    """Indented JSON has no line at which reading could go on after a fault, so it is read whole."""
    parts, size = [], 0
    for number, line in lines:
        if isinstance(line, RunError):
            raise SetupError(f"{name}:{number}: {line}")
        if (size := size + len(line)) > MAX_DOCUMENT:
            raise SetupError(
                f"{name}: indented JSON is limited to {MAX_DOCUMENT:,} bytes. Write one run a line."
            )
        parts.append(line)
    return _values(first, "".join(parts))


def _values(line: int, text: str) -> Iterator[tuple[int, Any]]:
    """Objects one after another, or in lists, each with the line on which it starts."""
    decoder, offset, counted = json.JSONDecoder(), 0, 0
    while offset < len(text):
        if text[offset] in " \t\r\n,[]":
            offset += 1
            continue
        line, counted = line + text.count("\n", counted, offset), offset
        try:
            value, offset = decoder.raw_decode(text, offset)
        except (ValueError, RecursionError) as error:
            why = getattr(error, "msg", "too deep or too long").removesuffix(" at")
            rest = "" if "\n" not in text[offset:].strip() else " The rest of the file was not read."
            yield line, RunError(f"not valid JSON ({why}). Write one object a line.{rest}")
            return
        wrapped = value.get("runs") if isinstance(value, dict) and "input" not in value else None
        for record in wrapped if isinstance(wrapped, list) else [value]:
            yield line, record


def _rows(lines: Iterator[_Line], name: str) -> Iterator[tuple[int, Any]]:
    texts = (_decoded(number, line, name) for number, line in lines)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    above, separator, names = _header(texts, name)
    reader = csv.reader(texts, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for cells in (cells for cells in reader if "".join(cells).strip()):
            if len(cells) < len(names) or any(cells[len(names) :]):
                problem = f"the header has {len(names)} columns and this row has {len(cells)}."
                yield (
                    above + reader.line_num,
                    RunError(f"{problem} Put text with separators in double quotes."),
                )
            elif cells[: len(names)] != names:
                yield above + reader.line_num, dict(zip(names, cells, strict=False))
    except csv.Error as error:
        yield (
            above + reader.line_num,
            RunError(f"{error}. Check the quotes. The rest of the file was not read."),
        )


def _header(texts: Iterator[str], name: str) -> tuple[int, str, list[str]]:
    for number, text in zip(range(1, _HEADER_WITHIN), texts, strict=False):
        if "\r" in text.rstrip():
            raise SetupError(f"{name}:{number}: the lines end in a bare CR. Save the file as CSV UTF-8.")
        for separator in ",;\t|":
            names = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
            if {"input", "output"} <= {cell.strip().lower() for cell in names}:
                while not names[-1].strip():
                    names.pop()
                return number, separator, names
    raise SetupError(f"{name}:1: no header names the columns `input` and `output`. Add one.")


def _decoded(number: int, line: str | RunError, name: str) -> str:
    if isinstance(line, RunError):
        raise SetupError(f"{name}:{number}: {line}")
    return line
