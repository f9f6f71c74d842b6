"""Excel workbooks."""

from __future__ import annotations

import datetime
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from keepgate.cases.columns import Columns
from keepgate.cases.fields import Row
from keepgate.cases.numbers import Format, address, cell_formats, shown_number
from keepgate.cases.tables import Cells, find_header, rows_under
from keepgate.cases.text import MAX_BYTES
from keepgate.errors import SetupError

MAX_CELLS = 20_000_000


def read_workbook(path: Path, columns: Columns) -> Iterator[Row]:
    sheets = _visible_sheets(path)
    tables = [(header, rows, name) for name, rows in sheets if (header := find_header(rows, columns))]
    if len(names := [repr(name) for header, _, name in tables if header.complete]) > 1:
        raise SetupError(
            f"{path}: the sheets {' and '.join(names)} each hold cases. "
            "Hide all but one, or give each a file of its own."
        )
    if tables:
        header, rows, _ = max(tables, key=lambda table: table[0].likeness)
        # A note beside the table shifts no cell, as a stray comma does in a CSV file.
        width = len(header.names)
        inside = ((line, cells[:width]) for line, cells in rows)
        yield from rows_under(header, (row for row in inside if any(row[1])), columns, path)


def _visible_sheets(path: Path) -> list[tuple[str, Iterator[Cells]]]:
    try:
        with ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_BYTES:
                raise SetupError(f"{path}: unpacks to more than {MAX_BYTES:,} bytes. Use a sample of it.")
            with CalamineWorkbook.from_path(path) as book:
                return [
                    (about.name, _cells(_sheet(book, about.name, path), cell_formats(archive, about.name)))
                    for about in book.sheets_metadata
                    if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
                ]
    except (CalamineError, BadZipFile, ParseError, zlib.error) as error:
        raise SetupError(
            f"{path}: cannot be read as a workbook ({error}). "
            "Copy the cases into a new one, and save it as .xlsx without a password."
        ) from None


def _sheet(book: CalamineWorkbook, name: str, path: Path) -> CalamineSheet:
    sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    lines, columns = (last + 1 for last in sheet.end or (0, 0))
    if lines * columns > MAX_CELLS:
        raise SetupError(
            f"{path}: the sheet {name!r} reaches {address(lines, columns)}, which is more than "
            f"{MAX_CELLS:,} cells. Clear what lies outside the cases, or use a sample."
        )
    return sheet


def _cells(sheet: CalamineSheet, formats: Mapping[str, Format]) -> Iterator[Cells]:
    rows = sheet.to_python(skip_empty_area=False)
    # A cell merged down over several rows is seen in each, and stored in the first.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    for line, row in enumerate(rows, 1):
        cells = [
            cell.strip() if isinstance(cell, str) else _shown(cell, formats.get(address(line, column)))
            for column, cell in enumerate(row, 1)
        ]
        if any(cells):
            yield line, cells


def _shown(value: object, form: Format | None) -> str:
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, int | float):
        return shown_number(value, form)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    return str(value)
