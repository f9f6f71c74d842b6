import pytest
from support.proposing import Replying, failure, proposer, rule

from keepgate.errors import SetupError
from keepgate.proposers import BUILT_IN, default_names


@pytest.mark.parametrize(
    ("rules", "without_model", "with_model"),
    [
        ([], [], []),
        ([rule("parameter", "x")], [], []),
        ([rule("parameter", "x", bounds=[0, 1])], ["parameters"], ["parameters"]),
        ([rule("prompt", "system_prompt")], ["prune"], ["reflect", "prune"]),
        ([rule("prompt")], ["exemplars", "prune"], ["reflect", "exemplars", "prune"]),
        ([rule("tool_description", "search")], [], ["tool_descriptions"]),
        ([rule("sub_agent_topology")], ["topology"], ["topology"]),
    ],
)
def test_the_defaults_are_those_the_policy_permits(rules, without_model, with_model):
    assert default_names({"permitted": rules}, has_model=False) == without_model
    assert default_names({"permitted": rules}, has_model=True) == with_model


@pytest.mark.parametrize("name", [name for name in BUILT_IN if name != "parameters"])
def test_a_named_proposer_runs_though_the_policy_denies_its_ideas(name):
    ask = Replying({"op": "add_line", "text": "x"}, {"tool": "search", "description": "Find."})
    assert proposer(name, ask=ask)(failures=[failure()])


@pytest.mark.parametrize("name", BUILT_IN)
@pytest.mark.parametrize("value", [None, "text", 7, [None, "text"], {"a": None}])
def test_a_config_of_another_shape_breaks_nothing(name, value):
    config = dict.fromkeys(
        ["system_prompt", "prompts", "exemplars", "tips", "params", "tools", "topology"], value
    )
    candidates = proposer(name, ask=Replying())(config, [failure()])
    assert all(len(candidate) == 1 for candidate in candidates)


@pytest.mark.parametrize(("name", "advice"), [("reflect", "needs a model"), ("reflct", "module:name")])
def test_a_proposer_that_cannot_run_says_what_to_do(name, advice):
    with pytest.raises(SetupError, match=advice):
        proposer(name)
