"""Tips on the example's router and the local model: none, all drafts ungated, and gated.

python benchmarks/tips_router.py [--each 100] [--max-calls 200]
"""

import argparse
import asyncio
import json
import random
import tempfile
from pathlib import Path

import yaml

import keepgate
from keepgate.project.settings import read_settings
from keepgate.scaffold import copy_example
from keepgate.targets.loading import load_target


def prepare(folder, each):
    """A project whose retrieval is tuned already, and cases taken out of it for production and the test."""
    copy_example(folder)
    rows = [json.loads(line) for line in (folder / "evals/cases.jsonl").read_text().splitlines()]
    random.Random(0).shuffle(rows)
    (folder / "evals/cases.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows[2 * each :]))
    config = yaml.safe_load((folder / "agent.yaml").read_text())
    config["params"]["retrieval_similarity_cutoff"] = 0.55
    (folder / "agent.yaml").write_text(yaml.safe_dump(config))
    settings = yaml.safe_load((folder / "keepgate.yaml").read_text())
    (folder / "keepgate.yaml").write_text(
        yaml.safe_dump(settings | {"proposers": ["tips"], "search": {"seed": 1}})
    )
    return config, rows[:each], rows[each : 2 * each]


async def compare(folder, options):
    config, production, unseen = prepare(folder, options.each)
    settings, project = read_settings(folder / "keepgate.yaml"), keepgate.Project(folder)
    route = load_target("router", settings.model, settings.router, folder)
    for row in production:
        output = (await route(config, row["input"])).output
        correction = None if output == row["target"] else row["target"]
        project.observe(
            {"input": row["input"], "output": output, "score": not correction, "correction": correction}
        )
    drafts = [tip.entry for tip in project.learn().tips if tip.status == "draft"]
    result = await asyncio.to_thread(project.run, max_calls=options.max_calls)
    print(f"{result.verdict} after {result.calls} calls. {result.reason}", flush=True)
    arms = {"no tips": config, "all tips": config | {"tips": drafts}, "gated": keepgate.live(folder).config}
    replies = {}
    for name, arm in arms.items():
        same = name == "gated" and arm == config
        replies[name] = replies["no tips"] if same else [await route(arm, row["input"]) for row in unseen]
        right = sum(reply.output == row["target"] for reply, row in zip(replies[name], unseen, strict=True))
        tokens = sum(reply.input_tokens for reply in replies[name]) / len(unseen)
        print(
            f"{name:9}{len(arm['tips']):3} tips  {right} of {len(unseen)} right  {tokens:.0f} input tokens",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--each", type=int, default=100, help="production runs, and unseen cases")
    parser.add_argument("--max-calls", type=int, default=200)
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(compare(Path(scratch, "router"), parser.parse_args()))


if __name__ == "__main__":
    main()
