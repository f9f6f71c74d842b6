"""Writes the cases, and plays production: `python traffic.py [SEED]`."""

import json
import sys
from pathlib import Path
from uuid import uuid4

import shop
from agent import build

import keepgate

HERE = Path(__file__).parent
CASES, RUNS, DURING_INCIDENT = 500, 200, 50


def main(seed):
    cases = ({"input": task.input, "target": task.target} for task in shop.tasks(CASES, f"cases {seed}"))
    (HERE / "cases.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases))
    recorder, scores = keepgate.Recorder(HERE, domain="shop"), []
    for place, task in enumerate(shop.tasks(RUNS, f"production {seed}")):
        agent, id = build(keepgate.live(HERE).config, incident=place < DURING_INCIDENT), uuid4()
        state = agent.invoke({"messages": [("user", task.input)]}, {"callbacks": [recorder], "run_id": id})
        scores.append({"id": str(id), "score": state["messages"][-1].text == task.target})
    recorder.flush()
    print(f"Recorded and scored {keepgate.Project(HERE).observe(scores).updated} runs.")


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else "0")
