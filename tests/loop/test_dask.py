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
    if (HERE / "doomed").exists() and len((HERE / "calls.log").read_text().splitlines()) >= 20:
        (HERE / "doomed").unlink()
        os.kill(os.getppid(), 9)
        time.sleep(60)
    return answer(config, input)
"""


def test_dask_gives_the_local_verdicts_though_a_worker_is_killed(tmp_path):
    far = Project(make(tmp_path / "far", code=CODE, target="agent:remote"))
    near = Project(make(tmp_path / "near", code=CODE, target="agent:remote"))
    folder, better, crashing = far.folder.root, adding("skill +30"), adding("skill +30", "raise")
    (folder / "doomed").touch()

    with dask_cluster(2, tmp_path) as (address, workers):
        with far.folder.settings.open("a") as settings:
            settings.write(f"dask: {address}\n")
        result, paid = far.gate(better), calls(folder)
        assert [worker.poll() for worker in workers].count(-9) == 1
        assert far.gate(crashing).verdict == "rejected"
        with pytest.raises(SetupError, match="refuses the key"):
            far.gate(adding("skill +30", "wrong key"))

    assert set((folder / "parents.log").read_text().split()) == {str(worker.pid) for worker in workers}
    assert len(set(paid)) == result.calls and far.verify().ok
    assert not any(count for side in result.evidence["failed"].values() for count in side.values())
    local = near.gate(better)
    assert (result.verdict, result.version) == (local.verdict, local.version) and local.verdict == "released"
    # How long a look waits for its latency guard depends on the machine, so one may see more cases.
    fewer, more = sorted((result.evidence["fixed"], local.evidence["fixed"]), key=len)
    assert len(fewer) > 5 and more[: len(fewer)] == fewer
