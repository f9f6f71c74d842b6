"""CSV and its relatives."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from keepgate.cases.columns import Columns
from keepgate.cases.fields import MAX_FIELD, Row
from keepgate.cases.tables import Cells, Header, find_header, rows_under
from keepgate.cases.text import read_text
from keepgate.errors import SetupError

SEPARATORS = ",\t;|"
_DECLARED = re.compile(r'"?sep=([^\n" ])"?[,;\t ]*$', re.IGNORECASE | re.MULTILINE)


def read_separated(path: Path, columns: Columns) -> Iterator[Row]:
    text = read_text(path)
    # The limit is one for the whole process, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FIELD))
    separators = SEPARATORS
    if declared := _DECLARED.match(text):
        separators, text = declared[1], text[declared.end() :]
    source = io.StringIO(text)
    guesses = {separator: _guess(source, separator, columns, path) for separator in separators}
    # The separator is the one under which a line names the columns; counting commas misleads on prose.
    headers = [(header, separator) for separator, header in guesses.items() if header]
    if not headers or not text.strip(separators + " \n"):
        return
    header, separator = max(headers, key=lambda pair: pair[0].likeness)
    rows = _cells(source, separator, path, start=header.line, strict=True)
    yield from rows_under(header, islice(rows, 1, None), columns, path)


def _guess(source: io.StringIO, separator: str, columns: Columns, path: Path) -> Header | None:
    return find_header(_cells(source, separator, path, start=1, strict=False), columns)


def _cells(source: io.StringIO, separator: str, path: Path, *, start: int, strict: bool) -> Iterator[Cells]:
    source.seek(0)
    reader = csv.reader(
        islice(source, start - 1, None), delimiter=separator, skipinitialspace=True, strict=strict
    )
    line = start
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield line, cells
            line = start + reader.line_num
    except csv.Error as error:
        if "field limit" in str(error):
            what = f"a cell is longer than {MAX_FIELD:,} characters. Close its quote, or shorten it."
        else:
            what = (
                "a quote that opens a cell here is not closed at the cell's end. Close it. "
                'Inside a quoted cell, write a quote twice: "a ""b"" c".'
            )
        raise SetupError(f"{path}:{line}: {what}") from None
