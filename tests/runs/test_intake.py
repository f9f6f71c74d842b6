import gzip
import json
import sqlite3
from dataclasses import replace

import pytest
from click.testing import CliRunner
from support.observed import run

import keepgate
from keepgate.cases.identity import key_of
from keepgate.cli import keepgate as cli
from keepgate.runs import files
from keepgate.runs.scrubbing import scrub
from keepgate.runs.store import RunStore

A = {"input": "a", "output": "b"}


@pytest.fixture
def project(tmp_path):
    (tmp_path / "agent.yaml").write_text("system_prompt: Help.\n")
    return keepgate.Project(tmp_path)


def stored(project, **filters):
    with RunStore(project.folder) as store:
        return list(store.read(**filters))


def write(project, content, name="runs.jsonl"):
    if isinstance(content, list):
        content = "".join(json.dumps(row) + "\n" for row in content)
    path = project.folder.root / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def test_alike_runs_are_kept_and_a_longer_copy_adds_only_what_is_new(project):
    assert project.observe(write(project, [A] * 700)).added == 700
    assert project.observe(write(project, [A] * 700)).added == 0
    intake = project.observe(write(project, [A] * 702, "copy.jsonl"))
    assert (intake.added, intake.known) == (2, 700)
    assert len({found.id for found in stored(project)}) == 702


def test_a_single_run_is_always_new_and_a_reused_id_loses_nothing(project):
    for record in (A, A, A | {"id": 0}, A | {"id": 0}, {"id": 0, "input": "other", "output": "b"}):
        project.observe(record)
    assert [found.input for found in stored(project)] == ["a", "a", "a", "other"]


@pytest.mark.parametrize(
    ("line", "told"),
    [
        (b'{"input": "x", "out', "not valid JSON"),
        (b'{"input": "caf\xe9", "output": ""}', "UTF-8"),
        (b"7", "not an object"),
        (b'{"output": "x"}', "no `input`"),
        (b'{"input": "x"}', "no `output`"),
        (b'{"input": "x", "output": "", "score": 7}', "`score`"),
        (b'{"input": "x", "output": "", "cost": -1}', "`cost`"),
        (b'{"input": "x", "output": "", "at": "01/02/2026"}', "year first"),
        (b'{"input": "x", "output": "", "messages": [1]}', "`messages`"),
        (b'{"input": "x", "output": ' + b"[" * 200 + b"]" * 200 + b"}", "nested"),
        (b'{"input": ' * 100_000, "not valid JSON"),
        (b'{"input": "' + b"x" * 3_000_000 + b'"}', "longer than"),
        (b'{"id": "unknown", "score": 1}', "no stored run"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_is_named_and_the_others_are_kept(project, monkeypatch, line, told):
    monkeypatch.setattr(files, "MAX_LINE", 1_100_000)
    good = json.dumps(A).encode()
    path = write(project, b"\n".join([good, line, good]))
    result = CliRunner().invoke(cli, ["-C", str(project.folder.root), "observe", str(path)])
    assert result.exit_code == 2
    assert "runs.jsonl:2: " in result.stderr and told in result.stderr
    assert len(stored(project)) == 2


ROWS = [{"input": "é, one", "output": "b", "score": 1}, {"input": "two", "output": "", "score": 0.5}]
LINES = "".join(json.dumps(row) + "\r\n\r\n" for row in ROWS)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("r.jsonl", "\ufeff" + LINES),
        ("r.jsonl.gz", gzip.compress(LINES.encode(), mtime=0)),
        ("r.json", json.dumps(ROWS)),
        ("r.json", json.dumps(ROWS, indent=2)),
        ("r.json", json.dumps({"runs": ROWS}, indent=2)),
        ("r.jsonl", "\n".join(json.dumps(row, indent=1) for row in ROWS)),
        ("r.csv", 'Export\n\nInput;Output;Score\n"é, one";b;TRUE\n;;\n  \ntwo; ;0,5\n'),
    ],
    ids=range(7),
)
def test_files_as_people_save_them(project, name, content):
    assert project.observe(write(project, content, name)).problems == ()
    assert [{"input": r.input, "output": r.output, "score": r.score} for r in stored(project)] == ROWS


@pytest.mark.parametrize(
    "at",
    [
        "2026-03-04T10:00:00Z",
        "2026-03-04 11:00+01:00",
        "2026/3/4 10:00:00",
        "4.3.2026 10:00",
        "2026-03-04 10:00:00 UTC",
        1772618400,
        1772618400000,
        "Wed, 04 Mar 2026 10:00:00 GMT",
    ],
)
def test_spellings_of_a_time(project, at):
    project.observe(A | {"at": at})
    assert stored(project)[0].at == "2026-03-04T10:00:00.000+00:00"


def test_reading_by_time_version_and_place(project):
    project.observe(A | {"at": f"2026-01-0{day}", "version": f"v{day % 2}"} for day in range(1, 6))
    assert [r.number for r in stored(project, since="2026-01-02", until="2026-01-04")] == [2, 3]
    assert [r.number for r in stored(project, after=1, version="v1")] == [3, 5]


def test_feedback_fills_a_gap_once(project):
    project.observe(A | {"id": "r"})
    before = stored(project)[0]
    assert project.observe({"id": "r", "score": False, "correction": "c"}).updated == 1
    assert project.observe([A | {"id": "r"}, {"id": "r", "score": 1}]).known == 2
    assert stored(project) == [replace(before, score=0, correction="c")]


def test_nothing_private_reaches_the_disk(project):
    private = ["ann.lee+x@mail.example.org", "4111 1111 1111 1111", "sk-proj-" + "Ab3dEf6hIj9kLm2nOp5qRs8tUv"]
    text = " and ".join(private)
    arguments = {"card": 5555555555554444, "password": "hunter2!", "note": f"line\n{text}", private[0]: 1}
    record = run(("pay", arguments, text), input=text, output=text, id="r", correction=text, error=text)
    project.observe(record | {"domain": private[0], "conversation": private[0]})
    disk = b"".join(path.read_bytes() for path in project.folder.data.iterdir())
    assert not [word for word in (*private, "5555555555554444", "hunter2") if word.encode() in disk]
    with RunStore(project.folder) as store:
        found = store.get("r")
    assert found.key == key_of(text)
    assert json.loads(found.messages[1]["tool_calls"][0]["function"]["arguments"])["card"] == "[card number]"


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("4111-1111-1111-1111 12 29", "[card number] 12 29"),
        ("qty 2 3782 822463 10005.", "qty 2 [card number]."),
        ("order 4111111111111112 at 1772618400000", None),
        ("score 0.4111111111111111, @ann, pkg@1.2.3", None),
        ("cut \ud83d", "cut ?"),
        ("a" * 300_000 + "@" + "1 " * 50_000, None),
    ],
    ids=range(6),
)
def test_scrubbing_leaves_other_text_alone(text, clean):
    assert scrub(text) == (clean or text)


def test_a_newer_store_and_a_missing_file_are_refused(project):
    with pytest.raises(keepgate.SetupError, match="cannot be read"):
        project.observe(project.folder.root / "absent.jsonl")
    sqlite3.connect(project.folder.data / "runs.db").execute("PRAGMA user_version = 9").connection.close()
    with pytest.raises(keepgate.SetupError, match="newer keepgate"):
        project.observe(A)


@pytest.mark.parametrize("suffix", ["eval", "json"])
def test_an_inspect_log(project, suffix):
    from inspect_ai import log, model, scorer, tool

    call = tool.ToolCall("1", "search", {"q": "x"})
    error = tool.ToolCallError("unknown", "no index")
    messages = [
        model.ChatMessageAssistant(content="", tool_calls=[call]),
        model.ChatMessageTool(content="", tool_call_id="1", error=error),
    ]
    output, scores = model.ModelOutput.from_content("m", "No."), {"match": scorer.Score(value="I")}
    sample = log.EvalSample(
        id=1, epoch=1, input="Q", target="Y", messages=messages, output=output, scores=scores
    )
    dataset = log.EvalDataset(samples=1, sample_ids=[1])
    spec = log.EvalSpec(
        created="2026-01-01T00:00:00Z", task="t", dataset=dataset, model="m", config=log.EvalConfig()
    )
    path = project.folder.root / f"log.{suffix}"
    log.write_eval_log(log.EvalLog(status="success", eval=spec, samples=[sample]), str(path))
    assert [project.observe(path).added for _ in range(2)] == [1, 0]
    with RunStore(project.folder) as store:
        [found] = store.unlearned()
    assert (found.input, found.output, found.score, found.source) == ("Q", "No.", 0, "inspect")
    assert found.messages[1] == {
        "role": "tool",
        "content": "no index",
        "tool_call_id": "1",
        "status": "error",
    }
