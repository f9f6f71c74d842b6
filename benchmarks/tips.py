"""No tips, all drafts ungated, and gated tips, on tasks that nothing was learned or gated on.

The agent is examples/quirky_agent: a real LangGraph agent, driven by a scripted model.

python benchmarks/tips.py [--seeds 3] [--tasks 200]
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean

import keepgate

EXAMPLE = Path(__file__).parent.parent / "examples/quirky_agent"
sys.path.insert(0, str(EXAMPLE))

import agent  # noqa: E402
import shop  # noqa: E402

WRONG_LESSONS = ('to "imperial"', "`cached_location` instead")


def command(folder, *arguments):
    call = [sys.executable, "-m", "keepgate", "-C", str(folder), "--json", *arguments]
    done = subprocess.run(call, capture_output=True, text=True)
    if done.returncode in (2, 4):
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def entries(tips):
    return [{name: tip[name] for name in ("kind", "domain", "trigger", "text")} for tip in tips]


def measure(config, tasks):
    """Success, tool calls, wasted calls and tokens, each for one task."""
    graph, rows = agent.build(config), []
    for task in tasks:
        messages = graph.invoke({"messages": [("user", task.input)]})["messages"]
        right, calls = messages[-1].text == task.target, sum(m.type == "tool" for m in messages)
        tokens = sum(m.usage_metadata["total_tokens"] for m in messages if m.type == "ai")
        # Every call of a task that fails is wasted.
        rows.append((right, calls, calls - task.fewest_calls * right, tokens))
    return [mean(column) for column in zip(*rows, strict=True)]


def trial(folder, seed, count):
    shutil.copytree(EXAMPLE, folder, ignore=shutil.ignore_patterns("checkpoints", "keepgate.lock"))
    with (folder / "keepgate.yaml").open("a") as settings:
        settings.write(f"search: {{seed: {seed}}}\n")
    subprocess.run([sys.executable, "traffic.py", str(seed)], cwd=folder, check=True, capture_output=True)
    before = keepgate.live(folder).config
    drafts = entries(tip for tip in command(folder, "learn") if tip["status"] == "draft")
    result = command(folder, "run")
    configs = {
        "no tips": before,
        "all tips": before | {"tips": drafts},
        "gated": keepgate.live(folder).config,
    }
    print(f"Seed {seed}: {result['verdict']} after {result['calls']} calls. {result['reason']}")
    tasks, figures = list(shop.tasks(count, f"unseen {seed}", unseen=True)), {}
    for name, config in configs.items():
        wrong = sum(any(lesson in tip["text"] for lesson in WRONG_LESSONS) for tip in config["tips"])
        figures[name] = [len(config["tips"]), wrong, *measure(config, tasks)]
        show(name, figures[name])
    return figures


def show(name, figures):
    form = "{:4.1f} tips ({:.1f} wrong)  success {:6.1%}  calls {:.2f}  wasted {:.2f}  tokens {:.0f}"
    print(f"  {name:9}{form.format(*figures)}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--tasks", type=int, default=200)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        trials = [trial(Path(scratch, str(n)), n, options.tasks) for n in range(1, options.seeds + 1)]
    print("Mean:")
    for name in trials[0]:
        show(name, [mean(column) for column in zip(*(found[name] for found in trials), strict=True)])


if __name__ == "__main__":
    main()
