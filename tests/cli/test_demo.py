"""The real model, so it downloads on first use and takes a minute."""

import json

from support.projects import cli

from keepgate import Project


def test_the_demo_denies_rolls_back_and_finds_a_gain(tmp_path):
    done = cli("demo", "--json", cwd=tmp_path)
    result, project = json.loads(done.stdout), Project(tmp_path / ".demo")
    assert done.returncode == 0 and "The demo plants this one" in done.stderr
    assert {"denied", "rolled_back", "kept"} <= {decision.verdict for decision in project.log()}
    # The demo has no fixed seed, so its release is likely and not certain.
    assert (result["verdict"] == "released") == (project.show().how == "released")
    assert (tmp_path / ".demo/report.html").is_file()


def test_the_demo_replaces_no_folder_but_its_own(tmp_path):
    (tmp_path / "notes.txt").write_text("Mine.")
    assert cli("demo", "--dir", tmp_path).returncode == 2 and (tmp_path / "notes.txt").exists()
