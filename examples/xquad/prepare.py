"""Copies this project to a new folder, and fills it with XQuAD's paragraphs and questions.

python examples/xquad/prepare.py DIR [--data DIR]
"""

import argparse
import json
import shutil
import sys
from pathlib import Path

from keepgate.errors import KeepgateError, SetupError

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[1] / "benchmarks"))
import data  # noqa: E402

NO_ANSWER = "I don't know."


def prepare(folder, paragraphs):
    """Every second paragraph is withheld from the corpus, which leaves its questions without an answer."""
    if folder.exists():
        raise SetupError(f"{folder} exists. Name a new folder.")
    shutil.copytree(HERE, folder, ignore=shutil.ignore_patterns("prepare.py", "README.md", "__pycache__"))
    kept, withheld = paragraphs[::2], paragraphs[1::2]
    cases = [
        {"input": question.text, "target": question.answers, "context": p.text, "relevant": [p.id]}
        for p in kept
        for question in p.questions
    ] + [
        {"input": question.text, "target": NO_ANSWER, "context": p.text}
        for p in withheld
        for question in p.questions
    ]
    write_lines(folder / "corpus.jsonl", [{"id": p.id, "text": p.text} for p in kept])
    write_lines(folder / "evals" / "cases.jsonl", cases)
    return f"Wrote {len(cases):,} cases and {len(kept):,} paragraphs to {folder}; withheld {len(withheld):,}."


def write_lines(path, rows):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    data.add_option(parser)
    arguments = parser.parse_args()
    try:
        print(prepare(arguments.folder, data.xquad(arguments.data)))
    except KeepgateError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_code)
