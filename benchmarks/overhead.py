"""What keepgate itself costs, in the simulated young world.

python benchmarks/overhead.py [throughput] [own-time] [long-run] [dask] [server]
"""

import json
import resource
import shutil
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support import world
from support.endpoint import Answer, Endpoint
from support.projects import adding, cli, make

import keepgate

ROOT = Path(__file__).parents[1]
LATENCY, AT_ONCE = 0.25, 32

PROPOSER = """
import httpx
client = httpx.AsyncClient()

async def propose(config, failures):
    shown = " ".join(failure["input"].split()[0] for failure in failures[:3])
    body = {"model": "proposer", "messages": [{"role": "user", "content": shown}]}
    reply = await client.post("URL/chat/completions", json=body)
    return [{"system_prompt": config["system_prompt"] + reply.json()["choices"][0]["message"]["content"]}]
"""

BUSY = """
def busy(config, input):
    end = time.thread_time() + 0.2
    while time.thread_time() < end:
        pass
    return answer(config, input)
"""


@contextmanager
def young(cases=600, settings=""):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "project")
        world.make(folder, world.World(seed=11, cases=cases))
        with (folder / "keepgate.yaml").open("a") as file:
            file.write(settings)
        yield folder


def timed_run(folder, *arguments):
    start = time.perf_counter()
    done = cli("-C", folder, "--json", *arguments)
    return time.perf_counter() - start, json.loads(done.stdout)


def throughput():
    """The built-in `chat` target and a proposer, both against an endpoint that takes 250 ms."""
    hidden, times = world.World(seed=11), []

    def reply(request):
        times.append(time.perf_counter())
        if request.body["model"] == "proposer":
            return Answer(world.new_rule([*map(int, request.last.split())], world.DRAW), delay=LATENCY)
        right = hidden.answer(request.messages[0]["content"], int(request.last.split()[0]), world.DRAW)
        return Answer("right" if right else "wrong", delay=LATENCY, usage=(1000, 1))

    with young() as folder, Endpoint(reply) as endpoint:
        (folder / "ideas.py").write_text(PROPOSER.replace("URL", endpoint.url))
        settings = {"target": "chat", "cases": "evals/cases.jsonl", "proposers": ["ideas:propose"]}
        settings["model"] = {"name": "agent", "base_url": endpoint.url}
        (folder / "keepgate.yaml").write_text(json.dumps(settings))
        seconds, result = timed_run(folder, "run", "--max-calls", 3000)
    ideal, busy = len(times) * LATENCY / AT_ONCE, times[-1] - times[0] + LATENCY
    print(
        f"throughput: {len(times)} calls, {result['verdict']}, at most {endpoint.most_at_once} at once;",
        end="",
    )
    print(f" ideal {ideal:.1f} s; first call to last {busy:.1f} s ({ideal / busy:.0%});", end="")
    print(f" whole command {seconds:.1f} s ({ideal / seconds:.0%})")


def own_time():
    """The whole command, imports and the simulated agent included."""
    for budget in (3000, 30_000):
        with young() as folder:
            seconds, result = timed_run(folder, "run", "--max-calls", budget)
        calls = result["calls"]
        print(f"own time: {calls} calls in {seconds:.1f} s, {1000 * seconds / calls:.2f} ms a call")


def long_run():
    """The classic loop, one edit at a time, for 1,000 rounds."""

    marks = [100, 250, 500, 1000]
    with young(settings="search: {pool: 1}\n") as folder:
        project, start = keepgate.Project(folder), time.perf_counter()

        def note(progress):
            if marks and progress.round >= marks[0]:
                peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
                stored = project.folder.checkpoints.stat().st_size / 2**20
                so_far = f"{time.perf_counter() - start:.0f} s, {progress.calls} calls"
                sizes = f"peak {peak:.0f} MB, checkpoints {stored:.1f} MB"
                print(f"long run: round {marks.pop(0)}, {so_far}, {sizes}", flush=True)

        project.run(max_calls=200_000, on_progress=note)


def dask():
    """A gate on a target that computes for 0.2 s."""
    from support.dask_cluster import dask_cluster

    def gate(scratch, name, **settings):
        folder = make(Path(scratch, name), code=BUSY, target="agent:busy", **settings)
        (folder / "candidate.json").write_text(json.dumps(adding("Be brief.")))
        seconds, result = timed_run(folder, "gate", "candidate.json")
        print(f"dask: {name}: {result['calls']} calls in {seconds:.1f} s, {result['verdict']}", flush=True)

    with tempfile.TemporaryDirectory() as scratch:
        gate(scratch, "local")
        for workers in (1, 2):
            with dask_cluster(workers, scratch) as (address, _):
                gate(scratch, f"{workers} workers", dask=address)


def server():
    """The same run through the graph server and through Python."""
    from support.studio import dev_server

    with young() as folder:
        shutil.copy(ROOT / "langgraph.json", folder)
        with dev_server(folder) as client:
            start = time.perf_counter()
            state = client.runs.wait(
                client.threads.create()["thread_id"], "keepgate", input={"max_calls": 3000}
            )
            print(f"server: {state['calls']} calls in {time.perf_counter() - start:.1f} s")
    with young() as folder:
        start = time.perf_counter()
        result = keepgate.Project(folder).run(max_calls=3000)
        print(f"python: {result.calls} calls in {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    parts = {part.__name__.replace("_", "-"): part for part in (long_run, throughput, own_time, dask, server)}
    if unknown := set(sys.argv[1:]) - parts.keys():
        sys.exit(f"{', '.join(unknown)}?\n{__doc__}")
    for name in sys.argv[1:] or parts:
        parts[name]()
