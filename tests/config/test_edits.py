import json
import random

import pytest

from keepgate.config.align import hunks
from keepgate.config.changes import changes, diff_text
from keepgate.config.edits import Edit, applies, combine, split, whole
from keepgate.config.values import merged, version_of

LINES = [
    "",
    "",
    "Be brief.",
    "Be very brief.",
    "Name one queue.",
    "Name the queue.",
    "Skip greetings.",
    "é",
    " ",
]
BASE = {
    "system_prompt": "One.\nTwo.\nThree.\n",
    "exemplars": [{"input": "lost my card", "output": "a"}, {"input": "late transfer", "output": "b"}],
    "params": {"k": 3, "cutoff": 0.5},
    "tools": [{"name": "find", "description": "Finds."}],
    "topology": {"nodes": ["a"]},
}


def prompt(text, base=BASE):
    return {**base, "system_prompt": text}


def random_config(rng):
    def lines():
        return "".join(
            line + "\n" for line in ["x", *rng.choices(LINES, k=rng.randrange(7))][:: rng.choice((1, -1))]
        )

    return {
        "system_prompt": lines(),
        "prompts": {"critic": lines()},
        "exemplars": [
            {"input": rng.choice(LINES), "output": rng.choice("ab")} for _ in range(rng.randrange(5))
        ],
        "tips": [{"kind": "k", "domain": "d", "text": rng.choice(LINES)} for _ in range(rng.randrange(3))],
        "params": {"k": rng.randrange(3), "cutoff": rng.choice((0.0, 0.5))},
        "tools": [{"name": name, "description": rng.choice(LINES)} for name in "ab"],
        "topology": {"nodes": rng.sample("abc", 2)},
    }


@pytest.mark.parametrize("seed", range(4))
def test_split_then_combine_gives_the_candidate_back_in_any_order(seed):
    rng = random.Random(seed)
    for _ in range(100):
        base, after = random_config(rng), random_config(rng)
        edits = split(base, [], after)
        assert combine(base, edits) == after
        assert combine(base, rng.sample(edits, len(edits))) == after
        assert combine(base, [whole(base, after)]) == after
        assert len({edit.id for edit in edits}) == len({edit.factor for edit in edits}) == len(edits)


@pytest.mark.parametrize("seed", range(4))
def test_any_mixture_is_a_valid_config_and_edits_survive_json(seed):
    rng = random.Random(seed)
    for _ in range(25):
        base, pool, kept = random_config(rng), [], []
        untouched = json.dumps(base)
        for _ in range(3):
            pool += split(base, kept, random_config(rng))
            kept = rng.sample(pool, rng.randrange(len(pool) + 1))
        for edit in pool:
            copy = Edit.from_json(json.loads(json.dumps(edit.to_json(), sort_keys=True)))
            assert (copy, copy.id) == (edit, edit.id)
            assert applies(base, edit)
            assert edit.summary.isprintable()
        for target in (base, random_config(rng)):
            mixed = combine(target, kept)
            assert {key: type(value) for key, value in mixed.items()} == {k: type(v) for k, v in base.items()}
            assert set(mixed["system_prompt"].splitlines()) <= {"x", *LINES}
            assert all(list(item) == ["input", "output"] for item in mixed["exemplars"])
            assert [tool["name"] for tool in mixed["tools"]] == ["a", "b"]
        assert json.dumps(base) == untouched


def test_the_diff_is_minimal():
    rng = random.Random(0)
    for _ in range(300):
        old, new = (rng.choices("abc", k=rng.randrange(14)) for _ in range(2))
        row = [0] * (len(new) + 1)
        for one in old:
            above, row = row, [0]
            for j, other in enumerate(new):
                row.append(above[j] + 1 if one == other else max(above[j + 1], row[j]))
        assert sum(len(a) + len(b) for a, b in hunks(old, new)) == len(old) + len(new) - 2 * row[-1]


def test_two_candidates_that_each_append_mix_freely():
    (first,), (second,) = (split(BASE, [], prompt(BASE["system_prompt"] + text)) for text in ("A.\n", "\nB."))
    assert first.factor != second.factor
    assert (first.size, second.size) == (3, 4)
    assert combine(BASE, [first, second])["system_prompt"] == "One.\nTwo.\nThree.\nA.\n\nB.\n"
    released = combine(BASE, [first])
    assert not applies(released, first)
    assert combine(released, [first, second]) == combine(BASE, [first, second])


def test_appending_to_a_prompt_without_a_final_line_end_leaves_its_last_line_alone():
    base = prompt("One.")
    edits = [edit for text in ("One.\nA.", "One.\nB.\n") for edit in split(base, [], prompt(text))]
    assert combine(base, edits)["system_prompt"] == "One.\nA.\nB."


def test_the_same_idea_has_the_same_id_whatever_is_kept():
    kept = split(BASE, [], prompt("One.\nTwo.\nThree.\nA.\n"))
    (alone,) = split(BASE, [], prompt("One.\nTwo.\nThree.\nB.\n"))
    (later,) = split(BASE, kept, prompt("One.\nTwo.\nThree.\nA.\nB.\n"))
    assert alone.id == later.id


@pytest.mark.parametrize(
    "candidate",
    [
        {"system_prompt": "One.\nNew.\nTwo.\nThree.\n"},
        {"system_prompt": "One.\nThree.\n"},
        {"system_prompt": "One.\nDeux.\nThree.\n"},
        {"system_prompt": "Two.\nThree.\nOne.\n"},
        {"exemplars": BASE["exemplars"][::-1]},
        {"exemplars": [{"input": "lost my card", "output": "z"}, BASE["exemplars"][1]]},
        {"tips": [{"kind": "k", "domain": "d", "text": "t"}]},
        {"params": {"k": 4, "cutoff": 0.5}},
        {"tools": [{"name": "find", "description": "Seeks."}]},
        {"topology": {"nodes": ["a", "b"]}},
    ],
)
def test_one_change_is_one_edit_that_is_spent_on_release_and_whose_undoing_is_none(candidate):
    after = merged(BASE, candidate)
    (edit,) = split(BASE, [], after)
    assert combine(BASE, [edit]) == after
    assert not applies(after, edit)
    assert split(BASE, [edit], {**after, **{key: BASE.get(key, []) for key in candidate}}) == []


@pytest.mark.parametrize("text", ["One.\n{}\nTwo.\nThree.\n", "One.\n{}\nThree.\n"])
def test_rewording_a_kept_line_is_another_level_of_its_factor(text):
    (kept,) = split(BASE, [], prompt(text.format("Be brief.")))
    (level,) = split(BASE, [kept], prompt(text.format("Be short.")))
    assert level.factor == kept.factor and level.id != kept.id
    assert combine(BASE, [level]) == combine(BASE, [kept, level]) == prompt(text.format("Be short."))


def test_values_of_a_parameter_are_levels():
    low, high = (split(BASE, [], merged(BASE, {"params": {"k": 3, "cutoff": x}}))[0] for x in (0.25, 1))
    assert low.factor == high.factor
    assert (low.value, repr(high.value), low.scope) == (0.25, "1.0", "cutoff")


def test_a_persons_edit_is_never_overwritten_by_an_older_edit():
    rewrite = whole(BASE, prompt("All new.\n"))
    (reword,) = split(BASE, [], prompt("One.\nDeux.\nThree.\n"))
    (insert,) = split(BASE, [], prompt("One.\nTwo.\nNew.\nThree.\n"))
    edited = prompt("Zero.\nOne.\nZwei.\nThree.\n")
    assert [applies(edited, edit) for edit in (rewrite, reword, insert)] == [False, False, True]
    assert combine(edited, [rewrite, reword, insert]) == prompt("Zero.\nOne.\nZwei.\nNew.\nThree.\n")


def test_a_change_to_a_kept_rewrite_is_another_rewrite():
    rewrite = whole(BASE, prompt("All new.\n"))
    (edit,) = split(BASE, [rewrite], prompt("All new.\nMore.\n"))
    assert edit.factor == rewrite.factor
    assert combine(BASE, [edit]) == prompt("All new.\nMore.\n")


def test_a_change_in_very_many_places_is_one_rewrite():
    base = prompt("".join(f"Line {number}.\n" for number in range(5000)))
    (edit,) = split(base, [], BASE)
    assert combine(base, [edit]) == BASE


def test_versions_ignore_order_and_line_ends_but_not_types():
    assert version_of({"a": "x\r\ny", "b": 1}) == version_of({"b": 1, "a": "x\ny"})
    assert len({version_of({"a": value}) for value in (1, 1.0, True, "1", "\\r", "\\n")}) == 6


def test_merged_drops_the_rationale_and_adds_no_empty_section():
    assert merged(BASE, {"rationale": "why", "tips": []}) == BASE


def test_kinds_and_scopes_are_worked_out():
    after = BASE | {
        "prompts": {"c": "x"},
        "tools": [{"name": "find", "description": "S", "x": 1}],
        "other": None,
    }
    assert {(change.kind, change.scope) for change in changes(BASE, after)} == {
        ("prompt_mutation", "c"),
        ("tool_description_mutation", "find"),
        ("tool_definition_mutation", None),
        (None, None),
    }


def test_the_diff_shows_changed_lines_only():
    after = dict(reversed((prompt("One.\nTwo.\nThree.\nA.\n") | {"params": {"cutoff": 0.5, "k": 4}}).items()))
    changed = [line for line in diff_text(BASE, after).splitlines()[2:] if line[0] in "+-"]
    assert changed == ["+  A.", "-  k: 3", "+  k: 4"]
    assert diff_text(BASE, BASE) == ""
