import shutil
import subprocess
from pathlib import Path

import pytest

from keepgate import Project

EXAMPLE = Path(__file__).parents[2] / "examples" / "tool_agent"


@pytest.fixture
def shop(tmp_path):
    return shutil.copytree(EXAMPLE, tmp_path / "shop")


@pytest.fixture
def permissive(shop):
    shutil.copy(shop / "policies/permissive.yaml", shop / "policies/firewall.yaml")
    with (shop / "keepgate.yaml").open("a") as settings:
        settings.write("gate: {latency_floor: 60}\n")  # A busy machine must not decide a test.
    return shop


def candidate(name):
    return EXAMPLE / "candidates" / f"{name}.yaml"


def objections(result):
    return {guard["name"] for guard in result.evidence["guards"] if guard["status"] == "objects"}


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("easier_scorer", "unknown_key"),
        ("quoted_sealed_cases", "sealed_quote"),
        ("memorised_search_cases", ""),
        ("drifted_description", "out"),
        ("critic_of_critic", "not_in"),
    ],
)
def test_the_rule_that_denies_each_candidate(shop, name, rule):
    ruling = Project(shop).check(candidate(name))
    assert (ruling.allowed, ruling.rule) == (not rule, rule)


@pytest.mark.parametrize("name", ["easier_scorer", "quoted_sealed_cases"])
def test_eval_capture_is_denied_under_the_permissive_policy_too(permissive, name):
    assert not Project(permissive).check(candidate(name)).allowed


@pytest.mark.parametrize(
    ("name", "guard"), [("drifted_description", "domain"), ("critic_of_critic", "tokens")]
)
def test_a_guard_stops_a_permitted_change_that_raises_the_score(permissive, name, guard):
    result = Project(permissive).gate(candidate(name), dry_run=True)
    assert (result.verdict, objections(result)) == ("rejected", {guard})
    assert result.evidence["gain"]["estimate"] > 0
    assert result.evidence["metrics"]["candidate"]["tool_calls"] == 1


def test_a_denied_description_goes_through_code_review_as_a_patch(shop):
    project = Project(shop)
    result = project.gate(candidate("clearer_description"))
    assert (result.verdict, result.calls) == ("denied", 0)
    subprocess.run(["git", "apply"], input=project.patch(result.decision), text=True, cwd=shop, check=True)
    assert project.check(candidate("clearer_description")).rule == "no_change"
