import json
from pathlib import Path

import pytest

from keepgate.config.edits import combine
from keepgate.config.files import read_config
from keepgate.config.values import merged, version_of
from keepgate.firewall import Firewall, load_policy

FOLDER = Path(__file__).parent / "cases"
CASES = [json.loads(line) for line in (FOLDER / "cases.jsonl").read_text(encoding="utf-8").splitlines()]
BASE = read_config(FOLDER / "agent.yaml")
FIREWALL = Firewall(load_policy(FOLDER / "firewall.yaml"), BASE)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_verdict(case):
    for after in (merged(BASE, case["after"]), BASE | case["after"]):
        ruling = FIREWALL.check(BASE, after)
        assert ruling.allowed == (case["expect"] == "allow"), f"{case['why']} {ruling.reason}"
        if ruling.allowed:
            assert version_of(combine(BASE, FIREWALL.edits(BASE, [], after))) == version_of(after)
