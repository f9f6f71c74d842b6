import json
import random

import pytest

from keepgate.errors import UnusableReplyError
from keepgate.proposers.replies import read_edits

EDITS = [{"op": "add_line", "text": 'Use ```json\n{"edits": []}\n``` and <think> or </think>, é }]'}]
ANSWER = json.dumps({"edits": EDITS}, indent=1)
DRAFT = '{"edits": [{"op": "draft"}]}'


@pytest.mark.parametrize(
    "reply",
    [
        ANSWER,
        f'Mind {{message}} and {{"broken": }}. Here:\n```json\n{ANSWER}\n```\nIt keeps {{"a": 1}} as it is.',
        f"<think>Perhaps {DRAFT}</think>{ANSWER}",
        f"Perhaps {DRAFT}</think>{ANSWER}",
        f"First try: {DRAFT}\nBetter: {ANSWER}",
        json.dumps({"analysis": "{", "edits": EDITS}),
    ],
)
def test_the_answer_is_read_exactly(reply):
    assert read_edits(reply) == EDITS


@pytest.mark.parametrize("before", ["", "```json\n", f"{DRAFT}\nNo, this:\n"])
def test_a_reply_cut_off_anywhere_is_unusable(before):
    for length in range(1, len(ANSWER)):
        with pytest.raises(UnusableReplyError):
            read_edits(before + ANSWER[:length])


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "I have no ideas.",
        f"<think>Perhaps {DRAFT}",
        f"Perhaps {DRAFT}</think>",
        '{"edits": "none"}',
        '{"edits": [1]}',
        '{"edits": ' + "[" * 100_000,
        '{"edits": [{"line": ' + "9" * 10_000 + "}]}",
        '{"a" ' * 50_000,
        " " * 500_000 + ANSWER,
    ],
    ids=lambda reply: reply[:20],
)
def test_a_reply_without_an_answer_is_unusable(reply):
    with pytest.raises(UnusableReplyError):
        read_edits(reply)


def test_any_text_inside_an_edit_survives():
    draw = random.Random(0)
    pieces = ["```", "\n", '"', "\\", "{", "}", '{"edits":', "<think>", "</think>", "\u2028", "😀", "a"]
    for _ in range(300):
        edits = [{"text": "".join(draw.choices(pieces, k=12))}]
        answer = json.dumps({"edits": edits}, ensure_ascii=draw.random() < 0.5)
        assert read_edits(f"Sure.\n```json\n{answer}\n```") == edits
