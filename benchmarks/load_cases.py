"""Times loading, splitting and hashing generated cases in each format."""

import argparse
import csv
import json
import tempfile
import time
from pathlib import Path

import openpyxl

from keepgate.cases import load_cases

HEADER = ("id", "text", "label")


def write(path: Path, count: int) -> None:
    rows = [
        (number, f"I paid by card on day {number}, so why is it still pending?", f"label_{number % 77}")
        for number in range(count)
    ]
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet()
        for row in [HEADER, *rows]:
            sheet.append(row)
        book.save(path)
        return
    objects = (dict(zip(HEADER, row, strict=True)) for row in rows)
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".json":
            file.write(json.dumps(list(objects)))
        elif path.suffix == ".jsonl":
            file.writelines(json.dumps(record) + "\n" for record in objects)
        else:
            csv.writer(file, delimiter="\t" if path.suffix == ".tsv" else ",").writerows([HEADER, *rows])


def measure(path: Path) -> str:
    start = time.process_time()
    cases = load_cases([path])
    digest = cases.digest
    return f"{len(cases.rows):,} cases, {time.process_time() - start:.1f} CPU s, digest {digest[:12]}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument("--formats", nargs="+", default=["csv", "tsv", "json", "jsonl", "xlsx"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for suffix in options.formats:
            path = Path(folder) / f"cases.{suffix}"
            write(path, options.cases)
            print(f"{suffix:6} {measure(path)}", flush=True)


if __name__ == "__main__":
    main()
