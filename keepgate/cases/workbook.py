"""Excel workbooks."""

from __future__ import annotations

import datetime
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from keepgate.cases.columns import Columns
from keepgate.cases.fields import Row
from keepgate.cases.tables import Cells, find_header, rows_under
from keepgate.errors import SetupError


def read_workbook(path: Path, columns: Columns) -> Iterator[Row]:
    sheets = [(sheet.name, _cells(sheet)) for sheet in _visible_sheets(path)]
    tables = [(header, rows, name) for name, rows in sheets if (header := find_header(rows, columns))]
    if len(names := [repr(name) for header, _, name in tables if header.complete]) > 1:
        raise SetupError(
            f"{path}: the sheets {' and '.join(names)} each hold cases. "
            "Hide all but one, or give each a file of its own."
        )
    if tables:
        header, rows, _ = max(tables, key=lambda table: table[0].likeness)
        # A note beside the table shifts no cell, as a stray comma does in a CSV file.
        inside = ((line, cells[: len(header.names)]) for line, cells in rows)
        yield from rows_under(header, (row for row in inside if any(row[1])), columns, path)


def _visible_sheets(path: Path) -> list[CalamineSheet]:
    try:
        with CalamineWorkbook.from_path(path) as book:
            return [
                book.get_sheet_by_name(sheet.name)
                for sheet in book.sheets_metadata
                if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
            ]
    except CalamineError as error:
        raise SetupError(
            f"{path}: cannot be read as a workbook ({error}). Save it again as .xlsx, without a password."
        ) from None


def _cells(sheet: CalamineSheet) -> Iterator[Cells]:
    for line, row in enumerate(sheet.to_python(skip_empty_area=False), 1):
        cells = [cell.strip() if isinstance(cell, str) else _shown(cell) for cell in row]
        if any(cells):
            yield line, cells


def _shown(value: object) -> str:
    """As Excel's General format shows it: 7 and not 7.0, and 15 digits at most."""
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, float):
        return f"{Decimal(f'{value:.15g}'):f}"
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    return str(value)
