import pytest
from support.dask_cluster import dask_cluster
from support.projects import adding, calls, make

from keepgate import Project, SetupError

CODE = """
class Refused(Exception):
    status_code = 401


def remote(config, input):
    if "wrong key" in config["system_prompt"]:
        raise Refused
    with (HERE / "parents.log").open("a") as log:
        log.write(f"{os.getppid()}\\n")
    victim = HERE / "victim"
    if len((HERE / "calls.log").read_text().splitlines()) >= 20 and victim.read_text() == str(os.getppid()):
        os.kill(os.getppid(), 9)
        time.sleep(60)
    return answer(config, input)
"""


def test_dask_gives_the_local_verdicts_though_a_worker_is_killed(tmp_path):
    def judge(name, victim, **settings):
        folder = make(tmp_path / name, code=CODE, target="agent:remote", **settings)
        (folder / "victim").write_text(str(victim))
        project = Project(folder)
        results = [project.gate(adding(line)) for line in ("raise", "skill +30")]
        return project, results

    with dask_cluster(2, tmp_path) as (address, workers):
        project, results = judge("far", workers[0].pid, dask=address)
        assert workers[0].poll() == -9
        paid = calls(project.folder.root)
        parents = set((project.folder.root / "parents.log").read_text().split())
        with pytest.raises(SetupError, match="refuses the key"):
            project.gate(adding("skill +30", "wrong key"))

    assert parents == {str(worker.pid) for worker in workers}
    assert len(paid) == len(set(paid)) == sum(result.calls for result in results)
    assert not any(results[1].evidence["failed"]["candidate"].values()) and project.verify().ok
    _, local = judge("near", 0)
    for far, near, verdict in zip(results, local, ["rejected", "released"], strict=True):
        assert (far.verdict, far.version) == (verdict, near.version) == (near.verdict, far.version)
    # How long a look waits for its latency guard depends on the machine, so one may see more cases.
    fewer, more = sorted((result.evidence["fixed"] for result in (results[1], local[1])), key=len)
    assert len(fewer) > 5 and more[: len(fewer)] == fewer
