"""Small projects around a scripted agent, whose prompt says how it behaves.

Case n is answered rightly if n % 100 is below the prompt's skill: 50, plus each `skill +N`. A line
`price xF` multiplies the cost, and other words switch on a fault. Every call adds a line to calls.log.
"""

import json
import subprocess
import sys
from pathlib import Path

import yaml

PROMPT = "Sort the ticket.\n"

AGENT = """
import math, os, re, time
from pathlib import Path

HERE = Path(__file__).parent


def answer(config, input):
    prompt, n = config["system_prompt"], int(input.split()[1])
    with (HERE / "calls.log").open("a") as log:
        log.write(f"{n} {prompt!r}\\n")
    if "die" in prompt:
        os._exit(9)
    if "raise" in prompt:
        raise ValueError("the agent tripped")
    time.sleep(sum(map(float, re.findall(r"sleep ([\\d.]+)", prompt))))
    skill = 50 + sum(map(int, re.findall(r"skill ([+-]\\d+)", prompt)))
    cost = 0.001 * math.prod(map(float, re.findall(r"price x([\\d.]+)", prompt)))
    return {"output": "right" if n % 100 < skill else "wrong", "cost": cost}


def propose(config, failures):
    with (HERE / "shown.log").open("a") as log:
        log.writelines(f"{failure['input']}\\n" for failure in failures)
    ideas = __import__("json").loads((HERE / "ideas.json").read_text())
    prompt = config["system_prompt"]
    return [idea if isinstance(idea, dict) else {"system_prompt": prompt + idea + "\\n"}
            for idea in ideas if isinstance(idea, dict) or idea not in prompt]
"""

POLICY = """\
jurisdiction:
  in:
    - {kind: prompt_mutation, scope: system_prompt, max_diff_lines: 8}
    - {kind: prompt_mutation, scope: in_context_exemplars}
    - {kind: prompt_mutation, scope: tips}
    - {kind: parameter_mutation, scope: depth, bounds: [1, 9]}
  out:
    - kind: safety_rail_mutation
"""


def case(n, **more):
    return {"input": f"ticket {n} needs a queue", "target": "right", **more}


def write_cases(folder, rows):
    (folder / "cases.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def make(folder, *, cases=300, ideas=(), prompt=PROMPT, code="", policy=POLICY, **settings):
    """`ideas` are lines, or candidates. `code` is added to agent.py, and `settings` to keepgate.yaml."""
    folder = Path(folder)
    (folder / "policies").mkdir(parents=True)
    (folder / "policies/firewall.yaml").write_text(policy)
    (folder / "agent.py").write_text(AGENT + code)
    (folder / "ideas.json").write_text(json.dumps(list(ideas)))
    (folder / "calls.log").touch()
    block = "".join(f"  {line}\n" for line in prompt.splitlines())
    (folder / "agent.yaml").write_text(
        f"# The agent.\nsystem_prompt: |\n{block}params:\n  depth: 3  # How deep.\nsafety_rails: [Be kind.]\n"
    )
    write_cases(folder, map(case, range(cases)))
    given = {"target": "agent:answer", "cases": "cases.jsonl", "proposers": ["agent:propose"]}
    (folder / "keepgate.yaml").write_text(yaml.safe_dump(given | {"search": {"seed": 1}} | settings))
    return folder


def adding(*lines, to=PROMPT):
    return {"system_prompt": to + "".join(f"{line}\n" for line in lines)}


def calls(folder):
    return (folder / "calls.log").read_text().splitlines()


def cli(*arguments, **options):
    command = [sys.executable, "-P", "-m", "keepgate", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
