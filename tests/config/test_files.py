import json
import os
import random
import re

import pytest
import yaml

from keepgate.config import files
from keepgate.config.files import read_candidate, read_config, write_atomically, write_config
from keepgate.config.values import plain, same, version_of
from keepgate.errors import KeepgateError, SetupError

FILE = """\
# head
system_prompt: |  # beside the bar
    One.
    Two.

# after the block
exemplars:
# before the first
-   input: first   # on the first
    output: a
# between
-   {input: second, output: b}
-   input: third
    output: >
        folded
        text
# after the list

params:
    k:   3   # why three
    # about the cutoff
    cutoff: 0.70
    since: 2024-01-01
tips: []  # none yet
rails: ['Never.', "Ever."]
# foot
"""
OTHER_FILES = [
    FILE.replace("\n", "\r\n"),
    "\ufeff---\nsystem_prompt: >-\n  One\n  two\nexemplars:\n  -\n    input: a\n    output: b\n"
    "tips:\nparams: {k: 3}\n...\n",
    'system_prompt: "One\n  two"\nparams:\n  k: 3\n          # deep\n  text: |+\n    kept\n\n'
    "exemplars: [\n  # inside\n  {input: a, output: b},\n]",
    "system_prompt: &p |\n  One.\ncopy: *p\nbase: &b {k: 3, o: &t true}\n"
    "params:\n  <<: *b\n  j: 1\nall: [*b, *t]\n",
    '{"system_prompt": "One.", "params": {"k": 3}}',
    "  system_prompt: One.\n  exemplars:\n    - - a\n      - b\n    - &x {input: a}\n    - *x\n",
]
PIECES = [
    *[
        "007",
        "no",
        "1e-3",
        "0o7",
        "1_000",
        "1:30",
        "~",
        "null",
        "Yes",
        "2024-01-01",
        "=",
        "<<",
        ".inf",
        "word",
    ],
    *[
        "\n",
        "\n",
        "\n",
        " ",
        "  ",
        "\t",
        "\r",
        "\r\n",
        "\x85",
        "\u2028",
        "\ufeff",
        "\xa0",
        "\x00",
        "\x07",
        "\x1b",
    ],
    *[
        "#",
        " # ",
        ": ",
        "- ",
        "---",
        "...",
        "'",
        '"',
        "\\",
        "{a}",
        "[",
        ",",
        "|",
        ">",
        "&a",
        "*a",
        "!",
        "?",
        "🙂",
    ],
]


def random_text(rng):
    pieces = PIECES if rng.random() < 0.5 else ["word", "\n", " ", "# x", "\t", "- "]
    return "".join(rng.choices(pieces, k=rng.choice((0, 1, 1, 2, 3, 8))))


def random_value(rng, depth=0):
    kind = rng.randrange(6 if depth < 2 else 4)
    if kind < 4:
        return random_text(rng) if kind else rng.choice((None, True, 0, -7, 1e-5, 1e22, 0.5, float("inf")))
    values = [random_value(rng, depth + 1) for _ in range(rng.randrange(3))]
    return values if kind == 4 else {random_text(rng): value for value in values}


def mutated(rng, value, top=False):
    if not top and rng.random() < 0.15:
        return random_value(rng)
    if isinstance(value, dict):
        result = {key: mutated(rng, item) for key, item in value.items() if rng.random() > 0.05}
        return result | ({random_text(rng): random_value(rng)} if rng.random() < 0.2 else {})
    if isinstance(value, list):
        result = [mutated(rng, item) for item in value if rng.random() > 0.2]
        result += [{"input": random_text(rng), "output": random_text(rng)}] * rng.randrange(2)
        return rng.sample(result, len(result)) if rng.random() < 0.3 else result
    return random_text(rng) if isinstance(value, str) and rng.random() < 0.3 else value


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "agent.yaml"
    path.write_text(FILE)
    return path


def release(path, **sections):
    old = read_config(path)
    assert write_config(path, old | sections, expect=version_of(old))
    return path.read_bytes().decode()


@pytest.mark.parametrize("text", [FILE, *OTHER_FILES])
def test_any_config_reads_back_the_same_with_both_libraries(path, text):
    rng = random.Random(text)
    for _ in range(int(os.environ.get("KEEPGATE_ROUNDS", "8"))):
        path.write_bytes(text.replace("2024-01-01", "'2024-01-01'").encode())
        config = read_config(path)
        for _ in range(3):
            old, config = config, mutated(rng, config, top=True)
            assert write_config(path, config, expect=version_of(old))
            assert same(read_config(path), config)
            assert same(yaml.safe_load(path.read_bytes()), config)


def test_any_text_is_written_exactly_and_every_comment_line_stays(path):
    rng = random.Random(1)
    comments = re.findall(r"(?m)^ *# .*", FILE)
    for _ in range(int(os.environ.get("KEEPGATE_ROUNDS", "40"))):
        path.write_text(FILE)
        old = read_config(path)
        new = {
            "system_prompt": random_text(rng),
            "exemplars": rng.sample(
                [*old["exemplars"], {"input": random_text(rng), "output": random_text(rng)}], rng.randrange(5)
            ),
            "tips": [{"text": random_text(rng)}],
        }
        text = release(path, **new)
        assert read_config(path) == old | new
        assert [comment for comment in comments if comment.strip() not in text] == [], text


def test_only_what_changed_is_rewritten(path):
    old = read_config(path)
    text = release(
        path,
        system_prompt="One.\nTwo.\nThree.\n",
        exemplars=[old["exemplars"][0], old["exemplars"][2], {"input": "two\nlines", "output": "no"}],
        params=old["params"] | {"k": 5},
        tips=[{"text": "007"}],
    )
    assert text == (
        FILE.replace("    Two.\n", "    Two.\n    Three.\n")
        .replace("-   {input: second, output: b}\n", "")
        .replace(
            "        text\n", '        text\n-   input: |-\n        two\n        lines\n    output: "no"\n'
        )
        .replace("k:   3 ", "k:   5 ")
        .replace("tips: []  # none yet\n", 'tips:  # none yet\n- text: "007"\n')
    )


def test_a_key_without_a_value_is_filled_in_place(path):
    path.write_text("tips:  # none yet\n\n# next\nparams:\n  k:\nlast:\n")
    text = release(path, tips=[{"text": "A"}], params={"k": 1, "j": 2}, last="x")
    assert text == "tips:  # none yet\n  - text: A\n\n# next\nparams:\n  k: 1\n  j: 2\nlast: x\n"


def test_a_moved_item_takes_its_comment_along(path):
    assert "# on the first" in release(path, exemplars=read_config(path)["exemplars"][::-1])


def test_line_ends_mode_and_links_are_kept(path, tmp_path):
    path.write_bytes(OTHER_FILES[0].encode())
    path.chmod(0o640)
    link = tmp_path / "link.yaml"
    link.symlink_to(path)
    assert release(link, system_prompt="One.\nA.\n") == OTHER_FILES[0].replace("Two.", "A.")
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o640
    assert sorted(tmp_path.iterdir()) == [path, link]


@pytest.mark.parametrize("edit", [FILE + "mine: 1\n", "half: [written"])
@pytest.mark.parametrize("late", [False, True])
def test_a_persons_edit_is_never_overwritten(path, monkeypatch, edit, late):
    old = read_config(path)
    if late:
        monkeypatch.setattr(files.os, "fsync", lambda _: path.write_text(edit))
    else:
        path.write_text(edit)
    assert not write_config(path, old | {"system_prompt": "x"}, expect=version_of(old))
    assert path.read_text() == edit
    assert list(path.parent.iterdir()) == [path]


def test_a_full_disk_leaves_the_old_file(path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(files.os, "fsync", full)
    with pytest.raises(KeepgateError, match="No space left"):
        write_atomically(path, "new")
    assert path.read_text() == FILE
    assert list(path.parent.iterdir()) == [path]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(25))
MERGE_BOMB = "a0: &a0 {x: 1}\n" + "".join(
    f"a{n + 1}: &a{n + 1} {{<<: [*a{n}], l: *a{n}, r{n}: *a{n}}}\n" for n in range(40)
)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a: 1\nb: 2\na: 3\n", r":3: .*duplicate key"),
        ('{"a": 1,\n"a": 2}', r":2: .*duplicate key"),
        ("a: 1\n\tb: 2\n", ":2: not valid YAML"),
        ("a: 1\n---\nb: 2\n", ":2: "),
        ("a: 1\nb: \x00\n", ":2: "),
        (b"a: 1\nb: caf\xe9\n", ":2: this is not UTF-8"),
        ("a:\xa01\nb: 2\n", "no-break space"),
        ("", "expected a mapping"),
        ("- a\n", "expected a mapping"),
        ("1: a\n", "in quotes"),
        ("a: !!python/object/apply:os.getcwd []\n", "tag"),
        ("a: !include other.yaml\n", "tag"),
        ("a: !!int x\n", "tag"),
        ('a: "\\ud800"\n', "surrogate"),
        pytest.param("a: " + "9" * 5000, "number", id="digits"),
        pytest.param("a: " + "[" * 300, "nested", id="deep"),
        pytest.param('{"a": ' + "[" * 60 + "]" * 60 + "}", "nested", id="deep json"),
        pytest.param("a: " + "x" * 4_000_001, "larger than", id="large"),
        pytest.param(BOMB, "more than 100,000 values", id="aliases"),
        pytest.param(MERGE_BOMB, "more than 100,000 values", id="merges"),
        ("a: &a [*a]\n", "itself"),
    ],
)
@pytest.mark.parametrize("read", [read_config, read_candidate])
def test_bad_files_are_refused_with_their_place(path, content, message, read):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(SetupError, match=message) as caught:
        read(path)
    assert str(caught.value).startswith(str(path))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(SetupError, match=r"gone\.yaml: there is no such file"):
        read_config(tmp_path / "gone.yaml")


@pytest.mark.parametrize("read", [read_config, read_candidate])
def test_json_and_yaml_give_plain_values(path, read):
    value = {"a": "🙂 a/b", "b": [1e-3, True, None, 7]}
    path.write_text(json.dumps(value, indent="\t"))
    assert same(read(path), value)
    path.write_text("a: 2024-01-01\nb: no\nc: 1e-3\nd: &x true\ne: >\n  one\n  two\n")
    assert repr(read(path)) == repr({"a": "2024-01-01", "b": "no", "c": 0.001, "d": True, "e": "one two\n"})


def test_plain_copies_and_refuses_other_objects():
    value = {"a": ({"b": 1},)}
    assert plain(value, "x") == {"a": [{"b": 1}]} and plain(value, "x")["a"][0] is not value["a"][0]
    with pytest.raises(SetupError, match=r"my_ideas: 'a\.0' is a set"):
        plain({"a": [{1}]}, "my_ideas")
