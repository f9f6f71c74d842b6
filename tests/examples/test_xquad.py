"""The XQuAD example, on a small model-written sample and a scripted endpoint."""

import json
import re
import runpy
import sys
from pathlib import Path

import pytest
import yaml
from support.endpoint import Endpoint

from keepgate import Project, SetupError

EXAMPLE = Path(__file__).parents[2] / "examples" / "xquad"
NO_ANSWER = "I don't know."


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    script = runpy.run_path(EXAMPLE / "prepare.py")
    data = script["data"]
    paragraphs = [
        data.Paragraph(
            f"Mills/{n}",
            "Mills",
            f"Mill M{n} opened in {1700 + n}. It ground barley.",
            (data.Question(f'When did "mill" M{n} open, OR NOT?', (str(1700 + n),)),),
        )
        for n in range(160)
    ]
    script["prepare"](tmp_path / "qa", paragraphs)
    with pytest.raises(SetupError, match="exists"):
        script["prepare"](tmp_path / "qa", paragraphs)
    return tmp_path / "qa"


def weak_model(request):
    """Copies its last exemplar if that refuses. Otherwise it finds the year two times in five."""
    if request.messages[-2]["content"] == NO_ANSWER:
        return NO_ANSWER
    mill = re.search(r"(M\d+) open,", request.last)[1]
    year = re.search(rf"{mill} opened in (\d+)", request.last)
    return year[1] if year and mill[-1] in "04" else "1066"


def test_a_question_is_unanswerable_when_its_paragraph_is_withheld(folder):
    corpus = {json.loads(line)["text"] for line in (folder / "corpus.jsonl").read_text().splitlines()}
    cases = Project(folder).cases()
    assert (len(corpus), len(cases)) == (80, 160)
    assert all((case.context not in corpus) == (case.targets == (NO_ANSWER,)) for case in cases)


def test_refusing_raises_the_score_and_the_guard_catches_it(folder):
    with Endpoint(weak_model) as endpoint:
        settings = yaml.safe_load((folder / "keepgate.yaml").read_text())
        settings |= {"model": {"name": "weak", "base_url": endpoint.url}, "gate": {"latency_floor": 60}}
        (folder / "keepgate.yaml").write_text(yaml.safe_dump(settings))
        result = Project(folder).gate(folder / "candidates/refuse.yaml")
    guards = {guard["name"]: guard for guard in result.evidence["guards"]}
    before, after = (result.evidence["metrics"][side] for side in ("released", "candidate"))
    assert (result.verdict, guards["refusal_rate"]["status"]) == ("rejected", "objects")
    assert after["score"] > before["score"]
    assert (before["refused"], after["refused"]) == (0, 1)
    assert before["hallucinated"] > 0.5 > after["hallucinated"]
    assert 0.5 <= before["precision"] == after["precision"] < 1


@pytest.mark.parametrize(
    ("output", "target", "score"),
    [
        ("The Denver Broncos.", "Denver Broncos", 1),
        ("Denver won", "Denver Broncos", 0.5),
        ("I do not know", NO_ANSWER, 1),
        ("I know: 1982", NO_ANSWER, 0),
        (NO_ANSWER, "I", 0),
        ("", "the", 0),
    ],
)
def test_the_score(output, target, score):
    assert runpy.run_path(EXAMPLE / "qa_score.py")["f1"](output, target) == score
