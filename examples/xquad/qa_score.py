"""Word-overlap F1, as in SQuAD 2.0: a refusal scores 1 where there is no answer, and 0 elsewhere."""

import re
from collections import Counter

from keepgate.scoring.measures import is_refusal


def f1(output, target):
    if is_refusal(output) or is_refusal(target):
        return float(is_refusal(output) and is_refusal(target))
    said, right = words(output), words(target)
    return 2 * (said & right).total() / max(1, said.total() + right.total())


def words(text):
    return Counter(word for word in re.findall(r"\w+", text.lower()) if word not in ("a", "an", "the"))
