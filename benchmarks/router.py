"""The router on the local model, under a few configs, beside nearest-neighbour voting.

python benchmarks/router.py example
python benchmarks/router.py banking77 [--data DIR]
"""

import argparse
import asyncio
import json
import random
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import mean, median

import data
import psutil

from keepgate.cases import load_cases
from keepgate.config.files import read_config
from keepgate.models.embeddings import LocalEmbedder
from keepgate.models.local import local_server
from keepgate.models.neighbours import Neighbours, vote
from keepgate.models.settings import ModelSettings, RouterSettings
from keepgate.targets.router import router

ROOT = Path(__file__).parent.parent
OUT_OF_SCOPE = {"input": "What's the capital of Mongolia?", "output": "out_of_scope"}
VOTERS = 5


def config_of(base, top_k, cutoff, *exemplars):
    params = {"retrieval_top_k": top_k, "retrieval_similarity_cutoff": cutoff}
    return base | {"params": params, "exemplars": list(exemplars)}


def example(options, folder):
    cases = [(case.input, case.target) for case in load_cases([ROOT / "evals/cases.jsonl"]).sealed]
    settings = RouterSettings(neighbours=ROOT / "evals/neighbours.jsonl", labels=("out_of_scope",))
    base = read_config(ROOT / "agent.yaml")
    levels = (3, 0.8), (3, 0.55), (3, 0.55, OUT_OF_SCOPE), (10, 0.55, OUT_OF_SCOPE)
    return cases, settings, [config_of(base, *level) for level in levels]


def banking77(options, folder):
    by_label = defaultdict(list)
    for text, label in data.banking77("train", options.data):
        by_label[label].append({"input": text, "target": label})
    draw = random.Random(0)
    rows = [row for group in by_label.values() for row in draw.sample(group, 10)]
    path = folder / "neighbours.json"
    path.write_text(json.dumps(rows))
    base = {"system_prompt": "You route a bank's customer messages. Reply with the category only."}
    configs = [config_of(base, *level) for level in ((3, 0.8), (3, 0.55), (8, 0.55))]
    return data.banking77("test", options.data), RouterSettings(neighbours=path), configs


async def measure(route, config, cases):
    server = psutil.Process(local_server().pid)
    right, tokens, seconds = [], [], []
    before = sum(server.cpu_times()[:2])
    for text, label in cases:
        start = time.perf_counter()
        reply = await route(config, text)
        seconds.append(time.perf_counter() - start)
        right.append(reply["output"] == label)
        tokens.append(reply["input_tokens"] + reply["output_tokens"])
    cpu = (sum(server.cpu_times()[:2]) - before) / len(cases)
    return f"{mean(right):.1%} right, {mean(tokens):.0f} tokens, {median(seconds):.2f} s, {cpu:.2f} CPU s"


async def compare(cases, settings, configs):
    route = router(ModelSettings(name="local"), settings, ROOT)
    for config in configs:
        name = "top_k {}, cutoff {}".format(*config["params"].values())
        print(
            f"{name}, {len(config['exemplars'])} exemplars: {await measure(route, config, cases)}", flush=True
        )
    neighbours = Neighbours(load_cases([settings.neighbours]).rows, LocalEmbedder())
    for cutoff in (-1, 0.55):
        votes = [vote(await neighbours.nearest(text, VOTERS, cutoff)) or "out_of_scope" for text, _ in cases]
        right = mean(voted == label for voted, (_, label) in zip(votes, cases, strict=True))
        print(f"vote of {VOTERS}, cutoff {cutoff}: {right:.1%} right")


def main():
    tasks = {"example": example, "banking77": banking77}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", choices=tasks)
    parser.add_argument("--cases", type=int, default=150)
    data.add_option(parser)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        cases, settings, configs = tasks[options.task](options, Path(folder))
        cases = random.Random(0).sample(cases, min(options.cases, len(cases)))
        print(f"{options.task}: {len(cases)} cases")
        asyncio.run(compare(cases, settings, configs))


if __name__ == "__main__":
    main()
