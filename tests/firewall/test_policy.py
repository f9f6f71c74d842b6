import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from keepgate.config.files import read_config
from keepgate.errors import SetupError
from keepgate.firewall import Firewall, load_policy

FOLDER = Path(__file__).parent / "cases"
TEXT = (FOLDER / "firewall.yaml").read_text()
BASE = read_config(FOLDER / "agent.yaml")


@pytest.fixture
def path(tmp_path):
    shutil.copytree(FOLDER, tmp_path, dirs_exist_ok=True, copy_function=shutil.copyfile)
    return tmp_path / "firewall.yaml"


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("jurisdiction", "jurisdicton", 2, "Did you mean 'jurisdiction'"),
        ("  out:", "  outs:", 20, "Did you mean 'out'"),
        ("  out:", "  in:", 20, "duplicate key"),
        ("max_diff_lines", "max_dif_lines", 7, "Did you mean 'max_diff_lines'"),
        ("safety_rail_", "safety_rails_", 25, "Did you mean 'safety_rail_mutation'"),
        ("scope: system_prompt", "scope: system_promt", 6, "Did you mean 'system_prompt'"),
        ("scope: in_context_exemplars", "scope: exemplars", 11, "Did you mean 'in_context_exemplars'"),
        ("scope: retrieval_top_k", "scope: params.retrieval_top_k", 14, "Did you mean 'retrieval_top_k'"),
        ("scope: retrieval_top_k", "scope:", 14, "one name"),
        ("scope: retrieval_top_k", "scope: [a, b]", 14, "one name"),
        ("scope: retrieval_top_k", "scope: retrieval_*", 14, "one name"),
        ("scope: retrieval_similarity_cutoff", "scope: retrieval_top_k", 17, "same kind and scope"),
        *[
            ("[3, 25]", bad, 15, "two finite")
            for bad in ("[25, 3]", "[3]", "3-25", "[3, .inf]", "[true, 5]", "")
        ],
        *[("lines: 8", f"lines: {bad}", 7, "whole number") for bad in ("-1", "8.5", "true", "eight", "")],
        *[("[3, 25]", f"[3, 25]\n      max_move: {bad}", 16, "above 0") for bad in ("0", "fast", ".nan")],
        ("max_diff_lines: 8", "bounds: [1, 2]", 7, "no effect"),
        ("kind: safety_rail_mutation", "{kind: parameter_mutation, bounds: [1, 2]}", 25, "no effect"),
        ("kind: safety_rail_mutation", "{kind: parameter_mutation, scope: temprature}", 25, "'temperature'"),
        ("kind: safety_rail_mutation", "safety_rail_mutation", 25, "expected a mapping"),
        ("kind: safety_rail_mutation", "scope: x", 25, "`kind` is missing"),
        ("stable_concepts", "gone", 8, r"gone\.json: there is no such file"),
        ("stable_concepts.json", "agent.yaml", 8, "list of terms"),
        ("jurisdiction:", "limits: {max_growth: 1}\njurisdiction:", 2, "unknown key"),
        *[
            ("  out:", f"    - kind: {kind}_mutation\n  out:", 20, "can never be `in`")
            for kind in ("eval_fixture", "eval_prompt", "firewall", "trace_store_schema")
        ],
        (TEXT, "", 1, "expected a mapping"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_fault_stops_everything_with_file_and_line(path, old, new, line, message):
    path.write_text(TEXT.replace(old, new))
    with pytest.raises(SetupError, match=rf"firewall\.yaml:{line}: .*{message}"):
        Firewall(load_policy(path), BASE)


def test_the_hash_covers_the_vocabulary_but_not_line_ends_or_the_folder(path):
    first = load_policy(FOLDER / "firewall.yaml")
    path.write_bytes(TEXT.replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_policy(path).hash == first.hash and len(first.hash) == 64
    path.with_name("stable_concepts.json").write_text('[\n\t"new_term"\n]')
    second = load_policy(path)
    assert second.hash != first.hash
    assert second.text.startswith(TEXT) and "new_term" in second.text


def test_room_is_what_is_left_after_out(path):
    path.write_text(
        "jurisdiction:\n"
        "  in: [{kind: parameter_mutation, bounds: [0, 1], max_move: 0.1},\n"
        "       {kind: prompt_mutation, scope: tips}]\n"
        "  out: [{kind: prompt_mutation}, {kind: parameter_mutation, scope: model}]\n"
    )
    assert load_policy(path).room()["permitted"] == [
        {
            "kind": "parameter_mutation",
            "scope": None,
            "except": ["model"],
            "bounds": [0, 1],
            "max_move": 0.1,
            "max_diff_lines": None,
            "vocabulary": None,
        }
    ]


def test_limits_can_be_set(path):
    path.write_text(TEXT + "limits: {max_added_characters: 5}\n")
    after = BASE | {"system_prompt": BASE["system_prompt"] + "Be brief.\n"}
    assert Firewall(load_policy(path), BASE).check(BASE, after).rule == "max_added_characters"


def test_the_template_policy_permits_tips():
    policy = load_policy(Path(__file__).parents[2] / "policies" / "firewall.yaml")
    assert Firewall(policy, BASE).check(BASE, BASE | {"tips": []}).allowed


def test_the_firewall_imports_nothing_heavy():
    code = "import sys, keepgate.firewall; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "pydantic", "rich", "langchain_core", "inspect_ai"} & set(loaded.split())
