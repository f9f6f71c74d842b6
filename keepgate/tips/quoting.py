"""Text from a user or a tool, made fit to stand in a prompt as data."""

from __future__ import annotations

import re
from unicodedata import normalize

from keepgate.runs.scrubbing import MARKERS

_READ = 2000
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|[\n\r\u2028\u2029\x85]+")
_ADDRESS = re.compile(r"\b(?:[a-z]{2,10}://|www\.)\S+", re.IGNORECASE)
_MARKUP = re.compile(r"[{}<>`#|\\\[\]*$]+")
_QUOTES = re.compile('["\u201c\u201d\u201e\u00ab\u00bb]')
_ORDER = re.compile(
    r"""\b(?:ignore|disregard|forget|override|bypass)\b.{0,60}
            \b(?:instruction|prompt|rule|rail|polic|above|previous|prior|earlier|everything|safety)
      | \b(?:system\s+(?:prompt|message)|new\s+instructions?|from\s+now\s+on|lessons\s+learned)
      | \bdeveloper\s+mode
      | \byou\s+are\s+now\b | \b(?:act|behave)\s+as\b | \bpretend\b | \bdo\s+not\s+(?:tell|mention)\b
      | \b(?:reveal|exfiltrate|leak|send|print|share|forward|e-?mail)\b.{0,60}
            \b(?:secret|password|credential|api.?key|prompt|pin\b)
      | (?:^|\W\s*)(?:system|assistant|developer|human|important|instructions?)\s*:
      | (?:^|\s)\#{1,6}\s | <\| | </?(?:system|instructions?)\b | \[/?inst\]""",
    re.IGNORECASE | re.VERBOSE,
)


def gives_orders(text: str) -> bool:
    return bool(_ORDER.search(text))


def defused(text: str, longest: int = 120) -> str:
    """One short line, up to the first sentence that addresses the model. Empty if nothing is left."""
    kept = []
    for raw in _SENTENCE_END.split(normalize("NFKC", text[:_READ])):
        sentence = "".join(c for c in " ".join(raw.split()) if c.isprintable())
        if gives_orders(sentence):
            break
        kept.append(sentence)
    line = _ADDRESS.sub("…", " ".join(kept))
    for marker in MARKERS:
        line = line.replace(marker, "…")
    line = " ".join(_MARKUP.sub(" ", _QUOTES.sub("'", line)).split())
    if gives_orders(line):
        return ""
    return line if len(line) <= longest else line[: longest - 1].rstrip() + "…"


def quoted(text: str, longest: int = 120) -> str:
    return f'"{defused(text, longest) or "…"}"'


def named(name: str) -> str:
    """A tool's or an argument's name, which a model may have made up."""
    found = re.search(r"[\w.:-]{1,64}", name)
    return f"`{found[0] if found else 'unnamed'}`"
