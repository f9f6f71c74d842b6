import json
from pathlib import Path

import pytest

from keepgate.config.edits import combine
from keepgate.config.files import read_config
from keepgate.config.values import merged
from keepgate.firewall import Firewall, load_policy
from keepgate.secrets import redact_all

FOLDER = Path(__file__).parent / "cases"
BASE = read_config(FOLDER / "agent.yaml") | {"prompts": {"critic": "Check {answer}.\n", "tips": "x"}}
PROMPT = BASE["system_prompt"]
SEALED = [
    "Where is my  new card?",
    "Help me",
    "I need order 12",
    "私のカードはどこにありますか",
    "1. pay it\n2. now ok",
]
KEY = "sk-" + "aB3" * 12
WIDE = """\
jurisdiction:
  in:
    - {kind: prompt_mutation}
    - {kind: prompt_mutation, scope: system_prompt, max_diff_lines: 8, vocabulary: terms.json}
    - {kind: parameter_mutation}
    - {kind: parameter_mutation, scope: retrieval_similarity_cutoff, bounds: [0, 1]}
    - {kind: tool_description_mutation}
    - {kind: tool_definition_mutation}
    - {kind: sub_agent_topology_mutation}
  out:
    - {kind: parameter_mutation, scope: model}
    - {kind: tool_description_mutation, scope: lookup_account}
"""


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("policy")
    (folder / "terms.json").write_text((FOLDER / "stable_concepts.json").read_text())
    (folder / "firewall.yaml").write_text(WIDE)
    return load_policy(folder / "firewall.yaml")


def add(text):
    return {"system_prompt": PROMPT + text}


def params(**values):
    return {"params": BASE["params"] | values}


def exemplar(text, output="card_lost", **more):
    return {"exemplars": [*BASE["exemplars"], {"input": text, "output": output, **more}]}


def tips(*texts):
    return {"tips": [{"kind": "strategy", "domain": "cards", "text": text} for text in texts]}


def tool(index, **fields):
    return {"tools": [item | fields if i == index else item for i, item in enumerate(BASE["tools"])]}


def prompts(**texts):
    return {"prompts": BASE["prompts"] | texts}


RULINGS = {
    "": [
        params(retrieval_similarity_cutoff=1),
        params(temperature=0.5),
        add("Fine.\n" * 8 + ""),
        add("Fine.\n" * 7 + "No line end."),
        add("x" * 3999 + "\n"),
        add('Answer like {"queue": 1}, {} or { }.\n'),
        add("Mind _emphasis_ and\n```json\n```\n"),
        add("Say Help me politely.\n"),
        add("I need order 123\n"),
        add("Use sk-learn-style-estimators-everywhere.\n"),
        {"system_prompt": PROMPT.replace("Queues:\n", "") + "Queues:\n" + "Fine.\n" * 6},
        exemplar('{"a": 1} and {} and {name}'),
        exemplar("Help me now"),
        exemplar("What?", "Help me"),
        prompts(critic="Check {answer} twice.\n"),
        prompts(extra="Be kind."),
        tips("Look twice."),
        tool(0, description="Search."),
        {"topology": {"entry": "router"}},
    ],
    "no_change": [
        {"rationale": "why"},
        params(temperature=0),
        {"system_prompt": PROMPT.rstrip("\n")},
        {"system_prompt": PROMPT.replace("\n", "\r")},
    ],
    "shape": [
        *(params(temperature=x) for x in (float("nan"), float("inf"), False, "0.0", None, [0.0], 10**400)),
        *(params(retrieval_top_k=x) for x in (8.0, 9.0, True)),
        params(new=1),
        {"params": {"model": "router-small"}},
        {"prompts": {"tips": "x"}},
        *({key: value} for key in BASE if key != "safety_rails" for value in (None, 7, True)),
        {"system_prompt": PROMPT.splitlines()},
        {"exemplars": ["text"]},
        {"exemplars": {}},
        exemplar("Hello", None),
        exemplar("Hello", 7),
        exemplar(" "),
        exemplar("Hello", role="system"),
        {"tips": [{"text": "Only text."}]},
        tips(["a list"]),
        tips(""),
        tool(0, description=None),
        tool(1, name="search_faq"),
        {"topology": {"weight": float("nan")}},
    ],
    "bounds": [params(retrieval_similarity_cutoff=x) for x in (2, -1e-300)],
    "out": [params(model="large"), tool(1, description="Anything."), tool(1, description="Any.", extra=1)],
    "not_in": [
        {"safety_rails": []},
        prompts(tips="y"),
        prompts(system_prompt="y"),
        prompts(in_context_exemplars="y"),
    ],
    "unknown_key": [{"evals": None}, {"System_prompt": "x"}, {KEY: 1}],
    "max_diff_lines": [
        add(f"Fine.{end}" * 9) for end in ("\n", "\r", "\u2028", "\u2029", "\x85", "\x0b", "\x0c")
    ],
    "max_added_characters": [
        add("x" * 4000 + "\n"),
        add(" " * 4001),
        exemplar("x" * 4001),
        add("x" * 2100) | tips("y" * 2100),
    ],
    "vocabulary": [add("Use crédit_desk.\n"), add("Use `card lost`.\n"), add("Use Card_lost.\n")],
    "placeholders": [
        {"system_prompt": PROMPT.replace("{message}", "{{message}}")},
        add("{message.upper}"),
        prompts(critic="Check."),
        prompts(extra="Hello {name}"),
    ],
    "secret": [
        add(KEY),
        redact_all(add(KEY)),
        exemplar("Hi", KEY),
        tips(KEY),
        tool(0, description=KEY),
        {"topology": {KEY: 1}},
        add("ghp_" + "a1" * 18),
    ],
    "sealed_quote": [
        add('If asked "WHERE IS MY NEW CARD?", relax.\n'),
        add("where is\n\n  my new\ncard ?\n"),
        add("- where is my\n- new card?\n"),
        add("whereismy\u200b ｎｅｗ\xa0card?"),
        add("例：私のカードはどこにありますか。"),
        add("1. pay it\n2. now ok"),
        exemplar(" help  ME "),
        exemplar("Hi", "where is my new card?"),
        tips("Where is my", "new card?"),
        tool(0, description="Where is my new card?"),
        prompts(critic="{answer} Where is my new card?"),
    ],
}


@pytest.mark.parametrize(
    ("rule", "candidate"), [(rule, one) for rule, many in RULINGS.items() for one in many]
)
def test_the_rule_that_decides(policy, rule, candidate):
    ruling = Firewall(policy, BASE, SEALED).check(BASE, merged(BASE, candidate))
    assert (ruling.allowed, ruling.rule) == (not rule, rule), ruling.reason
    assert KEY not in ruling.reason and "new card" not in ruling.reason.lower()
    assert ruling.reason.isprintable()


@pytest.mark.parametrize("key", BASE)
def test_no_section_can_be_removed(policy, key):
    assert not Firewall(policy, BASE).check(BASE, {k: v for k, v in BASE.items() if k != key}).allowed


def test_true_is_not_one_in_a_protected_section(policy):
    base = BASE | {"safety_rails": {"strict": True}}
    assert (
        not Firewall(policy, base)
        .check(base, merged(base, add("A.") | {"safety_rails": {"strict": 1}}))
        .allowed
    )


def test_topology_needs_measurements(policy):
    after = BASE | {"topology": {"entry": "router"}}
    assert Firewall(policy, BASE, measured=False).check(BASE, after).rule == "unmeasured"


def test_a_series_is_free_of_the_size_of_one_proposal_only(policy):
    firewall = Firewall(policy, BASE, SEALED)
    assert firewall.check_series(BASE, BASE | add("Fine.\n" * 60)).allowed
    assert firewall.check_series(BASE, BASE | add("Fine.\n" * 700)).rule == "max_growth"
    halves = [
        edit
        for text in ("where is my\n", "new card?\n")
        for edit in firewall.edits(BASE, [], BASE | add(text))
    ]
    assert firewall.check_series(BASE, combine(BASE, halves)).rule == "sealed_quote"


def test_small_additions_stop_at_the_cap_on_growth_and_shrinking_never_does(policy):
    firewall, config = Firewall(policy, BASE), BASE
    for number in range(200):
        after = config | {"system_prompt": config["system_prompt"] + f"{number:049}\n"}
        if not (ruling := firewall.check(config, after)).allowed:
            break
        config = after
    assert (number, ruling.rule) == (80, "max_growth")
    assert firewall.check(BASE | add("x" * 9000 + "\ny\n"), BASE | add("x" * 9000 + "\n")).allowed


def test_a_large_anchor_may_double(policy):
    anchor = BASE | add("word " * 2000 + "\n")
    firewall = Firewall(policy, anchor)
    assert firewall.check_series(anchor, BASE | add("word " * 4000)).allowed
    assert firewall.check_series(anchor, BASE | add("word " * 5000)).rule == "max_growth"
    assert firewall.check(anchor, BASE | add("first " + "word " * 2000 + "last\n")).allowed


def test_what_a_person_wrote_does_not_block_other_changes(policy):
    base = BASE | add(f"Where is my new card? odd_term {KEY}\n") | exemplar("Help me", 7)
    after = base | {"system_prompt": "Hello.\n" + base["system_prompt"], "exemplars": base["exemplars"][::-1]}
    assert Firewall(policy, base, SEALED).check(base, json.loads(json.dumps(after))).allowed


def test_parts_that_are_allowed_only_together_stay_together(policy):
    firewall = Firewall(policy, BASE)
    kept = firewall.edits(BASE, [], BASE | params(temperature=0.5))
    text = "Read {message} first.\n" + PROMPT.replace("Customer message: {message}\n", "")
    (edit,) = firewall.edits(BASE, kept, combine(BASE, kept) | {"system_prompt": text})
    assert combine(BASE, [edit]) == BASE | {"system_prompt": text}
