import json
import re
import shutil
import subprocess
from itertools import product

import pytest
from support.projects import cli, make

from keepgate import Project, SetupError
from keepgate.upkeep.slots import assign

ODD = '50% of \\% it\'s "$HOME" `x`; é'


@pytest.fixture(autouse=True)
def state(tmp_path, monkeypatch):
    for name in ("XDG_STATE_HOME", "HOME"):
        monkeypatch.setenv(name, str(tmp_path / "state"))


def starts(crontab):
    for line in crontab.splitlines():
        minutes, hours, _, _, days = line.split()[:5]
        fields = zip((minutes, hours, days), (60, 24, 7), strict=True)
        yield from product(*(range(n) if text == "*" else map(int, text.split(",")) for text, n in fields))


def as_cron_reads(line):
    command = re.match(r"(?:\\.|[^%\\])*", line.split(maxsplit=5)[5])[0]
    return re.sub(r"\\.", lambda pair: "%" if pair[0] == "\\%" else pair[0], command)


def test_no_two_jobs_start_together_also_across_calls_and_times_are_kept(tmp_path):
    a, b, c, d = (Project(make(tmp_path / name, cases=1)) for name in "abcd")
    first = c.schedule(b.folder.root, b.folder.root).cron
    crontab = first + a.schedule(watch_every=10).cron + d.schedule(watch_every=20).cron
    assert len(crontab.splitlines()) == 16
    assert len(every := list(starts(crontab))) == len(set(every)) == 4 * 15 + 168 * (2 + 2 + 6 + 3)
    assert cli("schedule", b.folder.root, c.folder.root).stdout == first


def test_the_timetable_holds_as_many_projects_as_it_says():
    for every, most in ((30, 27), (60, 48)):
        slots = []
        assign(slots, [f"p{n}" for n in range(most)], every)
        assert len(minutes := [minute for slot in slots for minute in slot.minutes]) == len(set(minutes))
        with pytest.raises(SetupError, match="No minute is free"):
            assign(slots, ["one more"], every)


def test_a_cron_line_works_from_an_odd_folder_and_forgetting_frees_its_time(tmp_path):
    project = Project(make(tmp_path / ODD))
    made = project.schedule()
    (line,) = (line for line in made.cron.splitlines() if " job watch " in line)
    done = subprocess.run(["sh", "-c", as_cron_reads(line)], capture_output=True, cwd=tmp_path, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    record = project.folder.data / "jobs/watch.json"
    assert json.loads(record.read_text())[0]["exit_code"] == 0
    project.unschedule()
    assert not record.exists()
    assert list(starts(Project(make(tmp_path / "next")).schedule().cron)) == list(starts(made.cron))


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_systemd_accepts_the_units(tmp_path):
    assert cli("schedule", "--out", tmp_path / "units", make(tmp_path / ODD)).returncode == 0
    units = sorted((tmp_path / "units").iterdir())
    done = subprocess.run(["systemd-analyze", "verify", *units], capture_output=True, text=True, check=False)
    assert (len(units), done.returncode) == (8, 0) and "keepgate" not in done.stderr
    assert '/50%% of \\\\%% it\'s \\"$$HOME\\" `x`; é" job' in units[0].read_text()


def test_a_line_break_in_a_path_is_refused(tmp_path):
    with pytest.raises(SetupError, match="Rename"):
        Project(make(tmp_path / "two\nlines")).schedule()


def test_too_many_projects_on_one_provider_is_a_warning(tmp_path):
    def warnings(name, **model):
        return Project(make(tmp_path / name, cases=1, model={"name": "m", **model})).schedule().warnings

    assert not any([warnings("a"), warnings("b"), warnings("c"), warnings("own", base_url="http://own.test")])
    (warning,) = warnings("d")
    assert "api.openai.com (a, b, c, d)" in warning
