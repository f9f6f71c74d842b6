"""Retrieval over 10,000 tips, and `observe` and `learn` on 10,000 and 100,000 runs. Times are CPU time.

Tasks and triggers are CLINC150 queries (Larson et al. 2019, CC BY 3.0). The tool calls are made up.

python benchmarks/tips_speed.py [--data DIR]
"""

import argparse
import json
import pickle
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles

import data

import keepgate
from keepgate.tips.records import Tip


def retrieval(train, test):
    rows = random.Random(0).sample(train, 10_000)
    tips = [
        Tip("", "strategy", label, text, f"Advice {n} on {label}.").entry
        for n, (text, label) in enumerate(rows)
    ]
    frozen, times = pickle.dumps({"tips": tips}), []
    keepgate.lessons({}, "")
    for text, _ in test[::9]:
        config = pickle.loads(frozen)  # A fresh copy, as `keepgate.live` gives.
        start = time.process_time()
        keepgate.lessons(config, text)
        times.append(1000 * (time.process_time() - start))
    later = times[1:]
    print(f"10,000 tips: median {median(later):.1f} ms, p99 {quantiles(later, n=100)[98]:.1f} ms", end="")
    print(f" over {len(later)} tasks; the first call, which indexes, {times[0]:.0f} ms")


def relevance(scratch, train, test, banking):
    """Tips drafted from 20 runs of each banking intent, against other queries of every domain."""
    project = keepgate.Project(make_project(scratch / "relevance"))
    for label in banking:
        texts = [text for text, found in train if found == label][:20]
        project.observe({"input": text, "output": label, "score": 1} for text in texts)
    config = {"tips": [tip.entry for tip in project.learn().tips]}
    own = [f'"{label}"' in keepgate.lessons(config, text) for text, label in test if label in banking]
    other = [bool(keepgate.lessons(config, text)) for text, label in test if label not in banking]
    print(
        f"{len(config['tips'])} banking tips: {sum(own) / len(own):.0%} of {len(own)} banking tasks get",
        end="",
    )
    print(f" their own; {sum(other) / len(other):.0%} of {len(other)} other tasks get any")


def make_project(folder):
    folder.mkdir()
    (folder / "agent.yaml").write_text("system_prompt: Help.\n")
    (folder / "keepgate.yaml").write_text("target: chat\ncases: cases.jsonl\n")
    cases = ({"input": f"what is the status of case {n}", "target": "open"} for n in range(500))
    (folder / "cases.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases))
    return folder


def run_of(n, text, label):
    messages = [{"role": "user", "content": text}]
    attempts = [("03/04/2031", "Error: invalid date")] * (n % 5 == 0) + [("2031-04-03", '{"ok": true}')]
    for date, result in attempts:
        function = {"name": label, "arguments": json.dumps({"date": date, "user": f"u{n}@example.com"})}
        messages.append({"role": "assistant", "tool_calls": [{"id": "1", "function": function}]})
        messages.append({"role": "tool", "tool_call_id": "1", "content": result})
    return {"input": f"{text} ({n})", "output": "Done.", "score": 1, "cost": 0.01, "messages": messages}


def intake(scratch, train, count):
    folder = make_project(scratch / str(count))
    with (folder / "runs.jsonl").open("w") as file:
        file.writelines(json.dumps(run_of(n, *train[n % len(train)])) + "\n" for n in range(count))
    for arguments in (["observe", "runs.jsonl"], ["learn"]):
        # A child's peak memory starts at its parent's, so a small process stands between.
        script = "import os, subprocess, sys; p = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)\n"
        script += "_, status, used = os.wait4(p.pid, 0); print(status, used[0] + used[1], used.ru_maxrss)"
        call = [sys.executable, "-c", script, sys.executable, "-m", "keepgate", *arguments]
        status, seconds, memory = map(float, subprocess.check_output(call, cwd=folder).split())
        assert status == 0
        print(f"{arguments[0]}, {count:,} runs: {seconds:.1f} s, peak {memory / 1024:.0f} MB", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    data.add_option(parser)
    source = parser.parse_args().data
    train, test = data.clinc150("train", source), data.clinc150("test", source)
    retrieval(train, test)
    with tempfile.TemporaryDirectory() as scratch:
        relevance(Path(scratch), train, test, data.clinc150_domains(source)["banking"])
        for count in (10_000, 100_000):
            intake(Path(scratch), train, count)


if __name__ == "__main__":
    main()
