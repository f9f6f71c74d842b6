"""What release 0.1 stored has to open whole in every later one."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from keepgate import Project, live
from keepgate.runs.store import RunStore

STORED = Path(__file__).parent / "stored_0_1"


def test_a_project_from_0_1_opens_whole(tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    (tmp_path / "checkpoints").mkdir()
    for name in ("trace", "runs"):
        with closing(sqlite3.connect(tmp_path / f"checkpoints/{name}.db")) as db:
            db.executescript((STORED / f"{name}.sql").read_text())
    project = Project(tmp_path)

    assert project.verify().ok and project.show().how == "released"
    assert {decision.verdict for decision in project.log()} == {"denied", "kept", "rolled_back", "released"}
    assert "+  skill +45" in project.diff() and live(tmp_path).version == project.show().version
    with RunStore(project.folder) as runs:
        assert [run.correction for run in runs.read()] == ["right"]
    project.revert()
    assert "skill" not in project.folder.agent.read_text() and project.verify().ok
