import json
import os
import shutil
import sqlite3
import subprocess
import threading
import zipfile
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from support.production import observe, release, runs, webhook
from support.projects import adding, cli, make

from keepgate import KeepgateError, Project
from keepgate.runs.store import RunStore
from keepgate.upkeep import jobs

KEY = "sk-" + "aB3d" * 8


@pytest.fixture
def project(tmp_path):
    project = Project(make(tmp_path / "p", maintain={"backups": 2, "min_free_mb": 0}))
    release(project)
    return project


def chores(project, **options):
    return {chore.name: chore for chore in project.maintain(**options).chores}


def backups(project):
    return sorted((project.folder.data / "backups").iterdir())


def sql(path, *statements):
    with closing(sqlite3.connect(path)) as db, db:
        return [db.execute(statement).fetchall() for statement in statements][-1]


def contents(root):
    files = (path for path in root.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path: path.read_bytes() for path in files}


def test_a_new_project_is_in_order(tmp_path):
    done = cli("maintain", "--json", "-C", make(tmp_path, maintain={"min_free_mb": 0}))
    assert (done.returncode, json.loads(done.stdout)["ok"]) == (0, True)


def test_pruning_keeps_evidence_and_what_a_waiting_run_needs(tmp_path):
    project = Project(make(tmp_path, release="manual", maintain={"keep_days": 0, "min_free_mb": 0}))
    assert project.gate({"safety_rails": []}).verdict == "denied"
    assert project.gate(adding("skill +45")).verdict == "pending"
    folder, query = project.folder, "SELECT DISTINCT thread_id FROM checkpoints"
    sql(folder.checkpoints, "INSERT INTO checkpoints (thread_id, checkpoint_id) VALUES ('studio', '1')")
    evidence = set(folder.logs.iterdir())
    for name in ("cut-off.eval", "notes.txt"):
        (folder.logs / name).write_text("x")
    before, events = contents(tmp_path), project.verify()
    assert "logs: 1" in chores(project, dry_run=True)["prune"].note
    assert contents(tmp_path) == before
    with folder.exclusive("run", 0):
        assert chores(project)["prune"].status == "skipped"
    assert len(sql(folder.checkpoints, query)) == 3
    assert project.maintain().ok
    assert set(folder.logs.iterdir()) == evidence | {folder.logs / "notes.txt"}
    assert len(threads := sql(folder.checkpoints, query)) == 2 and ("studio",) in threads
    assert project.verify() == events
    shutil.rmtree(folder.logs)
    folder.checkpoints.unlink()
    project.restore()
    assert set(folder.logs.iterdir()) == evidence
    assert project.approve().verdict == "released"


def test_a_fresh_log_is_no_orphan_yet(project):
    project.folder.logs.mkdir()
    for name in ("fresh.eval", "old.eval"):
        (project.folder.logs / name).touch()
    os.utime(project.folder.logs / "old.eval", (0, 0))
    assert project.maintain().ok
    assert [path.name for path in project.folder.logs.iterdir()] == ["fresh.eval"]


def test_a_secret_is_named_by_file_and_line_and_alerted_without_its_value(tmp_path):
    with webhook() as (url, posted):
        project = Project(
            make(tmp_path, webhook=url, maintain={"skip_scan": ["fixtures/*"], "min_free_mb": 0})
        )
        for name in (".env", "notes.py", "fixtures/fake.txt", "env/lib.py"):
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text("# Keys.\n" * 200_000 + f"KEY = '{KEY}'\n")
        (tmp_path / ".env").write_text(f"KEY={KEY}\n")
        (tmp_path / "env/pyvenv.cfg").touch()
        assert not project.maintain(dry_run=True).ok and not posted
        done = cli("maintain", "-C", tmp_path)
    assert done.returncode == 1 and "exposed in notes.py:200001. " in done.stdout
    assert "notes.py:200001" in posted[0]["text"]
    assert KEY[4:] not in done.stdout + done.stderr + str(posted)


def test_an_env_file_that_git_would_take_is_trouble(project):
    root = project.folder.root
    (root / ".env").write_text(f"KEY={KEY}\n")
    subprocess.run(["git", "init", "-q", root], check=True)
    assert ".env (git" in chores(project)["secrets"].note
    (root / ".gitignore").write_text(".env\n")
    assert project.maintain().ok


def test_a_full_disk_is_trouble(tmp_path):
    assert chores(Project(make(tmp_path, maintain={"min_free_mb": 1e15})))["disk"].status == "trouble"


def test_backups_rotate_and_hold_no_env_and_no_cache(project):
    (project.folder.root / ".env").write_text(f"KEY={KEY}\n")
    observe(project, runs("v", 3))
    for cache in ("results.db", "search-run.db"):
        sql(project.folder.data / cache, "CREATE TABLE t (x)")
    project.maintain()
    (oldest,) = backups(project)
    project.maintain(), project.maintain()
    kept = backups(project)
    assert len(kept) == 2 and oldest not in kept
    with zipfile.ZipFile(kept[0]) as archive:
        names = set(archive.namelist())
    assert {"trace.db", "runs.db", "agent.yaml"} <= names
    assert not names & {".env", "keepgate.yaml", "results.db", "search-run.db"}


def test_a_backup_is_consistent_while_the_trace_is_written(project):
    stop = threading.Event()

    def write():
        with project.folder.trace() as trace:
            while not stop.wait(0.001):
                trace.append("note", {"text": "x" * 2000})

    (writer := threading.Thread(target=write)).start()
    try:
        assert all(project.maintain().ok for _ in range(3))
    finally:
        stop.set()
        writer.join()
    project.restore()
    assert project.verify().ok


def test_a_restore_sets_aside_what_it_replaces_and_leaves_the_live_version(project):
    observe(project, runs("v", 3))
    project.maintain()
    _, newest = release(project, "later")
    observe(project, runs("v", 4))
    done = cli("restore", "--json", "-C", project.folder.root)
    aside = project.folder.data / json.loads(done.stdout)["set_aside"]
    with RunStore(project.folder) as store:
        assert store.count() == 3
    assert sql(aside / "runs.db", "SELECT count(*) FROM runs") == [(7,)]
    assert sql(aside / "trace.db", "SELECT count(*) FROM events WHERE verdict = 'released'") == [(2,)]
    assert (project.show().version, project.verify().ok, project.maintain().ok) == (newest, True, True)


@pytest.mark.parametrize("damage", ["edited", "garbage", "deleted", "begun again"])
def test_a_damaged_trace_deletes_nothing_pushes_out_no_backup_and_can_be_restored(project, damage):
    project.maintain()
    good, trace = backups(project), project.folder.trace_file
    project.folder.logs.mkdir()
    (log := project.folder.logs / "old.eval").touch()
    os.utime(log, (0, 0))
    if damage == "edited":
        sql(trace, "DROP TRIGGER events_no_update", "UPDATE events SET body = '{}' WHERE id = 1")
    elif damage == "garbage":
        trace.write_bytes(b"not a database" * 100)
    else:
        trace.unlink()
    if damage == "begun again":
        project.status()
    assert [chores(project)["trace"].status for _ in range(3)] == ["trouble"] * 3
    assert backups(project) == good and log.exists()
    project.restore()
    assert project.log(verdicts=["released"]) and project.maintain().ok


def test_rotation_keeps_a_backup_whose_history_the_trace_has_lost(project):
    project.maintain()
    release(project, "later")
    project.maintain()
    first, second = backups(project)
    project.restore(first)
    assert all(project.maintain().ok for _ in range(3))
    assert second in backups(project) and first not in backups(project)


def test_a_damaged_backup_is_refused_before_anything_moves(project):
    project.maintain()
    (backup,) = backups(project)
    data = bytearray(backup.read_bytes())
    data[data.index(b"trace.db") + 500] ^= 0xFF
    backup.write_bytes(data)
    before = contents(project.folder.root)
    with pytest.raises(KeepgateError, match="not a sound backup"):
        project.restore()
    assert contents(project.folder.root) == before


def test_jobs_that_keep_failing_or_have_stopped_are_noticed(project):
    folder, sound = project.folder, project.folder.settings.read_text()
    folder.settings.write_text("target: [")
    done = cli("-C", folder.root, "job", "watch", "--every", 30)
    assert done.returncode == 2 and "keepgate.yaml" in done.stdout
    assert [jobs.perform(folder, "watch", 30)[0].exit_code for _ in range(2)] == [2, 2]
    folder.settings.write_text(sound)
    assert "keeps failing (exit codes 2, 2, 2)" in chores(project)["jobs"].note
    assert jobs.perform(folder, "watch", 30)[0].exit_code == 0
    assert chores(project)["jobs"].status == "ok"
    (stopped,) = jobs.troubles(folder, datetime.now(UTC) + timedelta(hours=3))
    assert "has not started again" in stopped


def test_runs_that_keep_ending_in_an_error_are_noticed(project):
    with project.folder.trace() as trace:
        for status in ("ok", "ok", "trouble"):
            trace.append("end", {"verdict": "error", "reason": "The target broke.", "purpose": "run"})
            assert chores(project, dry_run=True)["jobs"].status == status


def test_runs_are_backed_up_before_there_is_any_decision(tmp_path):
    project = Project(make(tmp_path))
    observe(project, runs("v", 3))
    project.maintain()
    with zipfile.ZipFile(backups(project)[0]) as archive:
        assert "runs.db" in archive.namelist()


def test_duplicate_tips_are_merged_once_and_agent_yaml_is_left_to_the_gate(project):
    texts = ("Check the order number first.", "First check the order number.", "Quote the refund policy.")
    release(project, tips=[{"kind": "strategy", "domain": "shop", "text": text} for text in texts])
    live = project.folder.agent.read_text()
    notes = [chores(project, dry_run=dry)["tips"].note for dry in (True, False, False)]
    assert notes == [
        "Would merge duplicate tips: 1.",
        "Merged duplicate tips: 1.",
        "Merged duplicate tips: 0.",
    ]
    assert project.folder.agent.read_text() == live
