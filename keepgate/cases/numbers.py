"""A workbook's numbers as a person sees them.

calamine gives values without their formats, so the label 007, stored as 7 and shown as `000`,
would lose its zeros. The formats are read from the workbook's own XML.
"""

from __future__ import annotations

import re
from decimal import ROUND_HALF_UP, Decimal, localcontext
from xml.etree import ElementTree
from zipfile import ZipFile

_BUILT_IN = {"1": "0", "2": "0.00", "3": "#,##0", "4": "#,##0.00", "9": "0%", "10": "0.00%"}
_PLAIN = re.compile(r"(?P<grouped>#,##)?(?P<whole>0{1,30})(?:\.(?P<decimals>0{1,30}))?(?P<percent>%)?")
_RELATION = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"

Format = re.Match[str]


def shown_number(value: float, form: Format | None) -> str:
    """Without a format, as Excel's General shows it: 7 and not 7.0, and 15 digits at most."""
    number = Decimal(f"{value:.15g}")
    if form is None:
        return f"{number:f}"
    percent, grouping = form["percent"] or "", "," if form["grouped"] else ""
    decimals = len(form["decimals"] or "")
    width = len(form["whole"]) + (decimals and decimals + 1) + (number < 0)
    with localcontext(rounding=ROUND_HALF_UP):
        return f"{number * (100 if percent else 1):0{width}{grouping}.{decimals}f}{percent}"


def cell_formats(archive: ZipFile, sheet: str) -> dict[str, Format]:
    """By address, such as B2, for the cells with zeros in front, fixed decimals, thousands or percent."""
    styles = _styles(archive)
    part = _part_of(archive, sheet) if styles else None
    if part is None:
        return {}
    formats = {}
    with archive.open(part) as file:
        for _, element in ElementTree.iterparse(file):
            if element.tag.endswith("}row"):
                for cell in element:
                    if form := styles.get(cell.get("s", "0")):
                        formats[cell.get("r", "")] = form
                element.clear()
    return formats


def address(line: int, column: int) -> str:
    """Both count from 1."""
    letters = ""
    while column:
        column, letter = divmod(column - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}{line}"


def _styles(archive: ZipFile) -> dict[str, Format]:
    root = _xml(archive, "xl/styles.xml")
    own = root.iterfind("{*}numFmts/{*}numFmt")
    codes = _BUILT_IN | {entry.get("numFmtId", ""): entry.get("formatCode", "") for entry in own}
    return {
        str(number): form
        for number, style in enumerate(root.iterfind("{*}cellXfs/{*}xf"))
        if (form := _PLAIN.fullmatch(codes.get(style.get("numFmtId", ""), "")))
    }


def _part_of(archive: ZipFile, name: str) -> str | None:
    sheets = _xml(archive, "xl/workbook.xml").iterfind("{*}sheets/{*}sheet")
    relation = next((sheet.get(_RELATION) for sheet in sheets if sheet.get("name") == name), None)
    for entry in _xml(archive, "xl/_rels/workbook.xml.rels"):
        if entry.get("Id") == relation:
            target = entry.get("Target", "")
            return target[1:] if target.startswith("/") else f"xl/{target}"
    return None


def _xml(archive: ZipFile, part: str) -> ElementTree.Element:
    if part not in archive.namelist():
        return ElementTree.Element("absent")
    return ElementTree.fromstring(archive.read(part))
