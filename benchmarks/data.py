"""Public data for benchmarks and examples, from `--data DIR` or from its source, checked by hash.

    python benchmarks/data.py banking77/train.csv [--data DIR]    prints the file's path

BANKING77: Casanueva et al. 2020, arXiv:2003.04807, CC BY 4.0.
CLINC150: Larson et al., EMNLP 2019, CC BY 3.0.
XQuAD: Artetxe, Ruder and Yogatama 2019, arXiv:1910.11856, CC BY-SA 4.0.
"""

from __future__ import annotations

import argparse
import csv
import hashlib
import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import httpx

from keepgate.errors import KeepgateError, SetupError

GITHUB = "https://raw.githubusercontent.com"
BANKING77 = f"{GITHUB}/PolyAI-LDN/task-specific-datasets/master/banking_data"
CLINC150 = f"{GITHUB}/clinc/oos-eval/master/data"
XQUAD = f"{GITHUB}/google-deepmind/xquad/master"


@dataclass(frozen=True)
class Source:
    url: str
    sha256: str


SOURCES = {
    "banking77/train.csv": Source(
        f"{BANKING77}/train.csv", "b06e26ac675513959a63135f11b94ea7786ed02da65db93a5650d8838cbc664b"
    ),
    "banking77/test.csv": Source(
        f"{BANKING77}/test.csv", "d12d6e3bc4c3103966ae786dc435913c0c563dfa328f5a3646d0e62cfeeb474d"
    ),
    "clinc150/data_full.json": Source(
        f"{CLINC150}/data_full.json", "36923c3705a59e08fe9c3883d8bc2dd966ef93e22cb78ac41171782a698d56e0"
    ),
    "clinc150/domains.json": Source(
        f"{CLINC150}/domains.json", "b947b579d3b8e74b06f93b01083d8efaff2888b43a3e362533bd88a6e1211b3a"
    ),
    "xquad/xquad.en.json": Source(
        f"{XQUAD}/xquad.en.json", "e4c57d1c9143aaa1c5d265ba5987a65f4e69528d2a98f29d6e75019b10344f29"
    ),
}


@dataclass(frozen=True)
class Question:
    text: str
    answers: tuple[str, ...]


@dataclass(frozen=True)
class Paragraph:
    id: str
    article: str
    text: str
    questions: tuple[Question, ...]


def add_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data",
        type=Path,
        metavar="DIR",
        help="a folder that holds banking77/, clinc150/ or xquad/ (default: download from the source)",
    )


def fetch(name: str, data: Path | None = None) -> Path:
    """The path of one of SOURCES. A folder that the user names is only read."""
    source = SOURCES[name]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "keepgate" / "data"
    path = (data or cache) / name
    if path.is_file() and _matches(path.read_bytes(), source):
        return path
    if data is not None:
        fault = "is not the published file" if path.is_file() else "does not exist"
        raise SetupError(f"{path} {fault}. Save {source.url} there, or leave out --data to download it.")
    _download(name, source, path)
    return path


def _matches(content: bytes, source: Source) -> bool:
    return hashlib.sha256(content).hexdigest() == source.sha256


def _download(name: str, source: Source, path: Path) -> None:
    advice = f"Put a copy at DIR/{name} and pass --data DIR."
    try:
        content = httpx.get(source.url, follow_redirects=True, timeout=60).raise_for_status().content
    except httpx.HTTPError as error:
        raise SetupError(f"Cannot download {source.url} ({type(error).__name__}). {advice}") from error
    if not _matches(content, source):
        raise SetupError(f"{source.url} has changed: its SHA-256 is not {source.sha256}. {advice}")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    partial.write_bytes(content)
    partial.replace(path)


def banking77(part: str, data: Path | None = None) -> list[tuple[str, str]]:
    """(text, intent) pairs of `train` or `test`."""
    with fetch(f"banking77/{part}.csv", data).open(encoding="utf-8-sig", newline="") as file:
        return [(row["text"], row["category"]) for row in csv.DictReader(file)]


def clinc150(part: str, data: Path | None = None) -> list[tuple[str, str]]:
    """(text, intent) pairs of `train`, `val` or `test`, or the out-of-scope `oos_train` and so on."""
    rows = json.loads(fetch("clinc150/data_full.json", data).read_bytes())[part]
    return [(text, intent) for text, intent in rows]


def clinc150_domains(data: Path | None = None) -> dict[str, list[str]]:
    """The intents of each domain."""
    return dict(json.loads(fetch("clinc150/domains.json", data).read_bytes()))


def xquad(data: Path | None = None) -> list[Paragraph]:
    """The 240 English paragraphs, with their questions."""
    return [
        Paragraph(
            id=f"{article['title']}/{number}",
            article=article["title"],
            text=paragraph["context"],
            questions=tuple(
                Question(row["question"].strip(), tuple(answer["text"] for answer in row["answers"]))
                for row in paragraph["qas"]
            ),
        )
        for article in json.loads(fetch("xquad/xquad.en.json", data).read_bytes())["data"]
        for number, paragraph in enumerate(article["paragraphs"], 1)
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Print the path of a public data file, checked by hash.")
    parser.add_argument("name", choices=SOURCES)
    add_option(parser)
    arguments = parser.parse_args()
    try:
        print(fetch(arguments.name, arguments.data))
    except KeepgateError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_code)
