"""Candidates from the real gepa and dspy packages. Their models are scripted."""

import json

import pytest

from keepgate.errors import SetupError
from keepgate.imports import candidate_from

CONFIG = {"system_prompt": "Route it.\n", "exemplars": [{"input": "old", "output": "fees"}]}
SEVERAL = {"prompts": {"draft": "Draft.", "route": "Route.", "close": "Close."}}


@pytest.fixture(scope="module")
def dspy(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DSPY_CACHEDIR", str(tmp_path_factory.mktemp("dspy")))
        patch.setenv("LITELLM_LOCAL_MODEL_COST_MAP", "True")
        import dspy

        yield dspy


def saved(program, folder):
    program.save(folder / "program.json")
    return json.loads((folder / "program.json").read_text())


def test_a_gepa_result_and_its_json():
    import gepa

    result = gepa.optimize(
        seed_candidate={"instructions": "Route it."},
        trainset=[{"input": f"Lost card {n}", "answer": "cards", "additional_context": {}} for n in range(3)],
        task_lm=lambda messages: "cards" if "queue" in messages[0]["content"] else "Oh dear.",
        reflection_lm=lambda prompt: "```\nRoute it.\nName the queue.\n```",
        max_metric_calls=12,
    )
    for source in (result, json.loads(json.dumps(result.to_dict()))):
        candidate = candidate_from(source, CONFIG)
        assert "GEPA" in candidate.pop("rationale")
        assert candidate == {"system_prompt": "Route it.\nName the queue.\n"}
    with pytest.raises(SetupError, match=r"'instructions'.*prompts\.draft"):
        candidate_from(result, SEVERAL)


def test_a_compiled_dspy_program_and_its_json(dspy, tmp_path):
    from dspy.utils import DummyLM

    signature = dspy.Signature("customer_message -> queue_name", "Name the queue.")
    examples = [
        dspy.Example(customer_message='Lost {"card"}', queue_name="cards").with_inputs("customer_message")
    ]
    with dspy.context(lm=DummyLM([{"plan": "It is a card.", "queue_name": "cards"}])):
        program = dspy.BootstrapFewShot().compile(dspy.ChainOfThought(signature), trainset=examples)
    assert program.predict.demos[0].reasoning
    for source in (program, saved(program, tmp_path)):
        assert candidate_from(source, CONFIG) == {
            "system_prompt": "Name the queue.\n",
            "exemplars": [{"input": 'Lost {"card"}', "output": "cards"}],
            "rationale": "A compiled DSPy program.",
        }


def test_dspy_predictors_go_to_the_prompts_of_their_names(dspy, tmp_path):
    program = dspy.Module()
    program.draft = dspy.ChainOfThought(dspy.Signature("a -> b", "Draft well."))
    program.route = dspy.Predict(dspy.Signature("b -> c", "Route well."))
    candidate = candidate_from(saved(program, tmp_path), SEVERAL)
    assert candidate["prompts"] == {"draft": "Draft well.", "route": "Route well.", "close": "Close."}
    assert SEVERAL["prompts"]["draft"] == "Draft."
    with pytest.raises(SetupError, match="same name"):
        candidate_from(program, CONFIG)
    program.draft.predict.demos = program.route.demos = [dspy.Example(a="1", b="2", c="3")]
    with pytest.raises(SetupError, match="one list of exemplars"):
        candidate_from(program, SEVERAL)


def test_what_dspy_left_unset_is_kept_and_nothing_is_dropped_silently(dspy, tmp_path):
    program = dspy.Predict("context, question -> answer")
    assert candidate_from(saved(program, tmp_path), CONFIG).keys() == {"rationale"}
    program.demos = [dspy.Example(context="c", question="q", answer="a")]
    with pytest.raises(SetupError, match="context, question, answer"):
        candidate_from(program, CONFIG)


@pytest.mark.parametrize(
    "candidate", [{}, {"system_prompt": "x", "rationale": "y"}, {"params": {"demos": 1}}]
)
def test_an_ordinary_candidate_is_unchanged(candidate):
    assert candidate_from(candidate, CONFIG) == candidate


@pytest.mark.parametrize(
    "source",
    [
        "text",
        {"candidates": [], "val_aggregate_scores": []},
        {"candidates": [{"system_prompt": 7}], "val_aggregate_scores": [1]},
        {"signature": None, "demos": []},
    ],
)
def test_what_cannot_be_read_is_a_setup_error(source):
    with pytest.raises(SetupError):
        candidate_from(source, CONFIG)
