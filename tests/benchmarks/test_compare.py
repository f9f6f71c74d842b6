import subprocess
import sys
from pathlib import Path

import pytest
from support.world import REGIMES

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)


def test_the_command_compares_three_methods_and_draws_them(tmp_path):
    options = ["--only", "small", "--seeds", "1", "--calls", "200", "--results", tmp_path]
    line = [sys.executable, BENCHMARKS / "compare.py", "worlds", *options, "--chart", tmp_path / "gain.png"]
    done = subprocess.run(line, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    rows = [[cell.strip() for cell in row.split("|")[1:-1]] for row in done.stdout.strip().splitlines()[2:]]
    assert [row[2].split(",")[0] for row in rows] == ["Keep if no worse", "GEPA", "keepgate"]
    assert 0 < int(rows[2][-1]) <= 200 <= int(rows[1][-1])
    assert (tmp_path / "gain.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("name", ["GEPA", "KEEP_IF_NO_WORSE"])
def test_a_result_read_off_a_longer_run_is_that_of_the_shorter_run(name):
    from comparison import rivals, worlds

    search = getattr(rivals, name).search
    early, late = search(worlds.Simulated(REGIMES["young"]), 15, (300, 900), 1)
    assert search(worlds.Simulated(REGIMES["young"]), 15, (300,), 1) == [early]
    assert 300 <= early[1] < 330 and 900 <= late[1] < 930
    assert early[0] != late[0]


def test_a_stored_result_serves_its_own_key_only(tmp_path):
    from comparison.results import Results

    assert Results(tmp_path).remember(["ours", "source 1"], lambda: 1) == 1
    assert Results(tmp_path).remember(["ours", "source 1"], lambda: 2) == 1
    assert Results(tmp_path).remember(["ours", "source 2"], lambda: 3) == 3


def test_a_rival_is_shown_at_its_best_size():
    from comparison.tables import End, Row, best_sizes, ratio

    def row(method, size, *gains):
        return Row("young", method, size, 3000, [End(50 + gain, gain, 1, 3000) for gain in gains])

    rows = [row("GEPA", 15, -1, 5), row("GEPA", 30, 3, 5), row("keepgate", None, 8, 8)]
    theirs, ours = best_sizes(rows)
    assert (theirs.size, f"{theirs.mean('gain'):+.1f}", rows[0].worse) == (30, "+4.0 ± 1.0", "1 of 2")
    assert f"{ratio(ours, theirs):.2f}" == "2.00 ± 0.50"
