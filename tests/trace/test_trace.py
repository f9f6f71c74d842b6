import sqlite3

import pytest

from keepgate.errors import KeepgateError, SetupError
from keepgate.trace import Trace
from keepgate.trace.schema import TRIGGERS


@pytest.fixture
def trace(tmp_path):
    with Trace(tmp_path / "trace.db") as trace:
        for n in range(5):
            trace.append("decision", {"n": n}, key=f"k{n}", verdict="denied")
        yield trace


def raw(trace, script):
    with sqlite3.connect(trace.path) as db:
        db.executescript(script)


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE events SET verdict = 'released'",
        "DELETE FROM events",
        "INSERT OR REPLACE INTO events SELECT * FROM events WHERE id = 2",
        "INSERT OR REPLACE INTO events (at, kind, key, body, hash) VALUES ('', '', 'k1', '', '')",
    ],
)
def test_rows_cannot_be_changed(trace, statement):
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        raw(trace, statement)
    assert trace.verify().ok


@pytest.mark.parametrize(
    ("statement", "finding"),
    [
        ("UPDATE events SET verdict = 'released' WHERE id = 3", "Event 3 was changed"),
        ("UPDATE events SET body = 'not JSON' WHERE id = 5", "Event 5 was changed"),
        ("UPDATE events SET at = '2020' WHERE id = 1", "Event 1 was changed"),
        ("DELETE FROM events WHERE id = 2", "Event 2 is missing"),
        ("DELETE FROM events WHERE id = 5", "5 events were written, and 4 are left"),
        ("SELECT 1", "No longer append-only"),
    ],
)
def test_verify_finds_tampering(trace, statement, finding):
    raw(trace, "".join(f"DROP TRIGGER {name};" for name in TRIGGERS) + statement)
    found = trace.verify()
    assert not found.ok and finding in found.reason


def test_a_lost_tail_stays_visible_after_more_is_written(trace):
    raw(trace, "DROP TRIGGER events_no_delete; DELETE FROM events WHERE id = 5")
    trace.append("end", {})
    assert "Event 5 is missing" in trace.verify().reason


def test_a_key_is_written_once(trace):
    assert trace.append("decision", {"n": 99}, key="k2").body == {"n": 2}
    assert trace.verify().events == 5


def test_events_written_together_are_all_there_or_none(trace):
    with pytest.raises(ZeroDivisionError), trace.together():
        trace.append("end", {})
        raise ZeroDivisionError
    assert trace.last("end") is None and trace.verify().ok


def test_secrets_are_not_stored(trace):
    key = "sk-proj-" + "a1B2" * 10
    assert key not in trace.append("end", {"reason": f"bad key {key}"}).body["reason"]


def test_a_newer_format_is_refused(trace):
    raw(trace, "PRAGMA user_version = 99")
    with pytest.raises(SetupError, match="newer keepgate"):
        Trace(trace.path)


def test_a_file_that_is_no_database_is_named(tmp_path):
    (tmp_path / "trace.db").write_text("scrambled " * 100)
    with pytest.raises(KeepgateError, match=r"trace\.db"):
        Trace(tmp_path / "trace.db")
