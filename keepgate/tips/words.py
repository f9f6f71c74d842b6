"""The words by which a task and a tip are matched."""

from __future__ import annotations

import re
from functools import lru_cache
from unicodedata import normalize

# Thai, Lao, Myanmar, Khmer, kana and Han have no spaces, so each pair of characters stands for a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
# Python does not count the vowel signs of Indic scripts as letters.
_WORD = re.compile(rf"(?=([{_UNSPACED}]{{2}}))|((?:[^\W\d_{_UNSPACED}]|[\u0900-\u0963\u0981-\u0dff]){{2,}})")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")
_COMMON = frozenset(
    """
    about after again all already also always am an and another any anything are as ask at back be because
    been before being best both but by can cannot could did didn do does doesn doing don done down each else
    ever every few first for from get getting give go going good got had has hasn have haven having he hello
    help her here hey hi him his how if in instead into is isn it its just know last let like ll look make
    many may me might more most much must my need needs never new next no not now of off ok on once one only
    or other our out over own please re really same say see she should so some something still such sure
    take tell than thank thanks that the their them then there these they thing this those through time to
    today too try two under until up us use used using ve very want was wasn way we well were what when
    where whether which while who why will with without won would yes yet you your
    """.split()  # noqa: SIM905
)


def words_in(text: str) -> dict[str, str]:
    """The stem of each telling word, in order, with the word as it first appears."""
    found: dict[str, str] = {}
    for pair, word in _WORD.findall(normalize("NFKC", _CAMEL.sub(" ", text)).casefold()):
        if word not in _COMMON:
            found.setdefault(pair or _stem(word), pair or word)
    return found


@lru_cache(maxsize=65_536)
def _stem(word: str) -> str:
    """Enough for English plurals and tenses to meet: ship, ships, shipped and shipping."""
    if word.endswith("s") and len(word) > 3 and not word.endswith(("ss", "us")):
        word = word[:-1]
    for ending in ("ing", "ed", "e"):
        if word.endswith(ending) and len(word) >= len(ending) + 3:
            word = word.removesuffix(ending)
            break
    if len(word) > 3 and word[-1] == word[-2]:
        return word[:-1]
    return word[:-1] + "i" if len(word) > 3 and word.endswith("y") else word
