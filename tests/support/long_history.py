"""Makes a project's history long, by repeating the events and inventing runs.

    python tests/support/long_history.py DIR DECISIONS RUNS

DIR must have had a release. The result is simulated, and only good for measuring size and speed.
"""

import random
import sys
from itertools import cycle

from keepgate import Project
from keepgate.runs.store import RunStore


def lengthen(project, decisions, *, release_every=100):
    """Every so often the release comes again with another prompt and parameter. The rest are the others."""
    with project.folder.trace() as trace, trace.together():
        live, release = trace.last("version"), trace.last("decision", verdicts=["released"])
        others = cycle([event for event in trace.events("decision") if event.verdict != "released"])
        config, versions = trace.config(live.version), [live.version]
        for n in range(1, decisions + 1):
            if n % release_every and n < decisions:
                event = next(others)
                edit = {"edit": event.body["edit"] | {"id": f"e{n}"}} if "edit" in event.body else {}
                trace.append("decision", event.body | edit, verdict=event.verdict, version=event.version)
                continue
            # The last one is the version that the files hold.
            changed = config | {"system_prompt": f"Prompt {n}.", "params": {"depth": n % 7 + 1}}
            version = trace.store_config(changed if n < decisions else config)
            made = trace.append("decision", release.body, verdict="released", version=version)
            body = live.body | {"how": "released", "previous": versions[-1], "decision": made.id}
            step = trace.append("version", body, version=version)
            trace.append("published", {}, key=f"published:{step.id}", version=version)
            versions.append(version)
    return versions


def serve(project, versions, runs):
    rng = random.Random(0)
    lines = (
        {"id": str(n), "input": f"ticket {n} needs a queue", "output": "right", "score": rng.randrange(2)}
        | {"version": versions[n * len(versions) // runs], "cost": 0.001, "seconds": rng.random()}
        for n in range(runs)
    )
    with RunStore(project.folder) as store:
        store.add(lines)


if __name__ == "__main__":
    folder, decisions, runs = sys.argv[1:]
    serve(Project(folder), lengthen(Project(folder), int(decisions)), int(runs))
