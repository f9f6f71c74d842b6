from support.projects import calls, cli, make

from keepgate import Project


def test_projects_share_one_budget_and_a_fault_stops_only_its_own(tmp_path):
    folders = [
        make(tmp_path / "broken", target="agent:missing"),
        make(tmp_path / "idle"),
        make(tmp_path / "eager", ideas=["skill +40"]),
    ]
    done = cli("run", "broken", "idle", "eager", "--max-calls", 420, "-C", tmp_path)
    rows = [line.split() for line in done.stdout.splitlines()]

    assert [row[1] for row in rows[:4]] == ["verdict", "error", "nothing", "released"]
    assert done.returncode == 4 and sum(len(calls(folder)) for folder in folders) <= int(rows[4][1]) <= 420
    with Project(folders[2]).folder.trace() as trace:
        assert trace.last("run").body["budget"]["max_calls"] == 420 - int(rows[2][2])
