import json
import shutil
import subprocess
import sys
from pathlib import Path

from inspect_ai.log import read_eval_log
from support.endpoint import Endpoint

ROOT = Path(__file__).parents[2]


def test_inspect_runs_the_example_task(tmp_path, cache):
    shutil.copytree(ROOT / "evals", tmp_path / "evals")
    shutil.copy(ROOT / "agent.yaml", tmp_path)
    with Endpoint(lambda request: "out of scope") as endpoint:
        settings = {
            "target": "router",
            "cases": "evals/cases.jsonl",
            "model": {"name": "m", "base_url": endpoint.url},
            "router": {
                "neighbours": "evals/neighbours.jsonl",
                "embedding_model": "e",
                "labels": ["out_of_scope"],
            },
        }
        (tmp_path / "keepgate.yaml").write_text(json.dumps(settings))
        command = [Path(sys.executable).with_name("inspect"), "eval", "evals/task.py", "--limit", "12"]
        subprocess.run([*command, "--display", "none", "--log-dir", "logs"], cwd=tmp_path, check=True)
    log = read_eval_log(next((tmp_path / "logs").glob("*.eval")))
    scores = [sample.scores["same_queue"].value for sample in log.samples]
    assert scores == [sample.target == ["out_of_scope"] for sample in log.samples]
    assert 0 < sum(scores) < len(scores) == 12
