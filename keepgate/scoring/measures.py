"""Refusals, hallucination, retrieval precision and tool calls. None of them costs a model call."""

from __future__ import annotations

import re
from dataclasses import dataclass

from keepgate.records import Case, Reply
from keepgate.scoring.text import folded, is_exact

_OPENING = 200
"""A refusal comes at the start. Later, "I can't" is a caveat to an answer."""
_REFUSAL = re.compile(
    r"""\b(?:
        i \s (?:really\s|just\s)? (?:do\s?n[o']?t|did\s?n[o']?t) \s
            (?:know | have \s (?:enough|sufficient|that|the|this|any|access) )
      | (?:i|we) \s (?:can\s?not|can't|could\s?n[o']t|won't|will\snot) \s
            (?:help(?!\s(?:but|noticing))|assist|answer|provide|comply|share|say|tell|find|determine|do\sthat)
      | i(?:'m|\sam) \s (?:unable|not\s(?:able|sure|allowed|permitted))
      | i \s (?:must\s|have\sto\s)? (?:decline|refuse) | i \s have \s no \s (?:idea|information)
      | sorry,? \s (?:but\s)? i \s (?:can\s?not|can't)
      | (?:not\senough|insufficient) \s (?:information|context)
      | can\s?not \s be \s (?:answered|determined)
      | (?:context|passage|text|documents?) \s (?:does|do)\s?n[o']t \s
            (?:say|contain|mention|provide|specify|state)
      | not \s (?:mentioned|stated|given|found|provided|specified) \s in \s the \s
            (?:context|passage|text|documents?)
    )\b
    | ^\W* (?:unanswerable|unknown|no[\s_]answer|not\ssure|do\s?n[o']?t\sknow|refus(?:e|al|ed)|abstain) \W*$
    """,
    re.VERBOSE,
)
# Chinese and Japanese have no spaces, so each of their characters stands as a word.
_WORD = re.compile(r"\d+(?:[.,]\d+)*|[\u3040-\u9fff]|[^\W\d_\u3040-\u9fff]+")
_FILLER = frozenset(
    _WORD.findall(
        "a an the of in on at to for from by with as and or but is are was were be been it its this that "
        "these those he she they his her their has have had do does did s answer according context passage"
    )
)
_SUPPORTED = 0.8
"""The share of an answer's words that the context has to hold."""


@dataclass(frozen=True, slots=True)
class Measures:
    """None means not measured on this case."""

    refused: float | None
    hallucinated: float | None
    precision: float | None
    tool_calls: float | None


def measure(case: Case, reply: Reply, score: float | None) -> Measures:
    refused = reply.refused
    if refused is None:
        refused = not reply.output.strip() or is_refusal(reply.output)
    return Measures(
        _bad_refusal(case, reply, refused),
        _hallucinated(case, reply, refused, score),
        _precision(case, reply),
        float(sum(len(m.get("tool_calls") or ()) for m in reply.messages)) if reply.messages else None,
    )


def is_refusal(text: str) -> bool:
    opening = " ".join(folded(text.lstrip()[:_OPENING]).replace("’", "'").split())
    return _REFUSAL.search(opening) is not None


def _bad_refusal(case: Case, reply: Reply, refused: bool) -> float | None:
    """The rate is over cases that have an answer, so that right refusals neither raise nor dilute it.

    The score plays no part: a scorer that rewards refusing is the very thing to catch.
    """
    if any(map(is_refusal, case.targets)):
        return None
    return float(refused and not is_exact(reply.output, case.targets))


def _hallucinated(case: Case, reply: Reply, refused: bool, score: float | None) -> float | None:
    if case.context is None or score is None:
        return None
    if refused or score >= 0.5:
        return 0.0
    claimed = _words(reply.output) - _words(case.input) - _FILLER
    unsupported = claimed - _words(case.context)
    invented_number = any(word[0].isdigit() for word in unsupported)
    return float(invented_number or len(claimed) - len(unsupported) < _SUPPORTED * len(claimed))


def _words(text: str) -> set[str]:
    return {word.replace(",", "") for word in _WORD.findall(folded(text))}


def _precision(case: Case, reply: Reply) -> float | None:
    if case.relevant is None or reply.retrieved is None:
        return None
    found = set(reply.retrieved)
    if not found:
        # Were this unmeasured or perfect, retrieving less and less would never trouble the guard.
        return 0.0 if case.relevant else 1.0
    return len(found.intersection(case.relevant)) / len(found)
