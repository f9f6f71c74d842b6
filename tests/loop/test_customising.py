"""The page on customising, followed in a copy of the source."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from support.projects import make, write_cases

from keepgate import Project

ROOT = Path(__file__).parents[2]

AGENT = """
def learner(config, input):
    return {"output": "1,000" if config["exemplars"] else "0", "messages": []}
"""


def test_a_new_proposer_scorer_guard_and_node_all_take_part(tmp_path):
    page = (ROOT / "docs/customising.md").read_text()
    proposer, scorer, guard, node = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    source = tmp_path / "source/keepgate"
    shutil.copytree(ROOT / "keepgate", source, ignore=shutil.ignore_patterns("graph", "nodes"))
    for name in ("graph", "nodes"):
        shutil.copytree(ROOT / name, source / name)

    def change(file, old, new):
        text = (source / file).read_text()
        assert old in text
        (source / file).write_text(text.replace(old, new, 1))

    change("gate/guards.py", "\nGUARDS", f"\n{guard}\nGUARDS")
    change("gate/guards.py", "    domains,\n", "    domains,\n    tool_calls,\n")
    (source / "nodes/announce.py").write_text(node)
    change(
        "graph/wiring.py", "NODES = (", "from keepgate.nodes.announce import announce\nNODES = (announce, "
    )
    change("graph/wiring.py", '"released": "finish"', '"released": "announce"')
    change(
        "graph/wiring.py",
        "    builder.add_edge(",
        '    builder.add_edge("announce", "finish")\n    builder.add_edge(',
    )

    folder = tmp_path / "project"
    make(
        folder,
        code=AGENT,
        target="agent:learner",
        proposers="my_ideas:propose",
        scorer="my_scores:same_number",
    )
    (folder / "my_ideas.py").write_text(proposer)
    (folder / "my_scores.py").write_text(scorer)
    (folder / "agent.yaml").write_text("system_prompt: Count.\nexemplars: []\n")
    write_cases(folder, ({"input": f"sum {n}", "target": "1000"} for n in range(200)))
    done = subprocess.run(
        [sys.executable, "-P", "-m", "keepgate", "run", "--json", "--max-calls", "400"],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(source.parent)},
        capture_output=True,
        text=True,
    )

    result = json.loads(done.stdout)
    assert result["verdict"] == "released", result["reason"]
    assert "tool_calls" in [guard["name"] for guard in result["evidence"]["guards"]]
    with Project(folder).folder.trace() as trace:
        assert trace.last("announcement").body["text"] == result["reason"]
