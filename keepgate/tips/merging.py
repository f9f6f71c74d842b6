"""Near-duplicates within a domain become one tip."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from keepgate.config.files import read_config
from keepgate.project.folder import Folder
from keepgate.tips.records import Merge
from keepgate.tips.standing import live_entries, retire, retirements
from keepgate.tips.store import TipStore
from keepgate.tips.words import words_in

_SHARE = 0.7
_COMPARED = 50
_DECISIVE = re.compile(r"\d+|n't|\b(?:no|not|never|without|before|after|only|more|less|under|over|on|off)\b")


def merge_duplicates(folder: Folder, *, dry_run: bool = False) -> list[Merge]:
    """Merge drafts, keeping all their runs. Of two live tips that say the same, the later is retired."""
    with folder.exclusive("learn", -1), TipStore(folder) as store, folder.trace() as trace:
        merges, retired = merge_drafts(store, dry_run=dry_run), retirements(trace)
        entries = live_entries(read_config(folder.agent), store.drafts())
        live = [(id, entry) for id, entry in entries.items() if id not in retired]
        texts = [((str(e.get("domain")), str(e.get("trigger"))), str(e["text"])) for _, e in live]
        for kept, other in duplicates(texts):
            merges.append(Merge(live[kept][0], live[other][0], texts[other][1], live=True))
            if not dry_run:
                retire(trace, live[other][0], "maintain", f"It says the same as tip {live[kept][0]}.")
        return merges


def merge_drafts(store: TipStore, *, dry_run: bool = False) -> list[Merge]:
    # A draft that has been proposed keeps its identity, as the trace speaks of it.
    drafts = sorted((draft for draft in store.drafts() if draft.gist), key=lambda draft: not draft.offered)
    pairs = duplicates([((draft.domain, draft.pattern), draft.gist) for draft in drafts])
    merges = [Merge(drafts[a].id, drafts[b].id, drafts[b].text) for a, b in pairs if not drafts[b].offered]
    if not dry_run:
        with store.together():
            for merge in merges:
                store.merge(merge.kept, merge.merged)
    return merges


def duplicates(items: Sequence[tuple[Hashable, str]]) -> Iterator[tuple[int, int]]:
    """The place of each text that repeats an earlier one of its group, after the place of that one."""
    holders: dict[tuple[Hashable, str], list[int]] = defaultdict(list)
    stems = [list(words_in(text)) for _, text in items]
    for place, (group, text) in enumerate(items):
        kin = (group, tuple(_DECISIVE.findall(text.casefold())))
        lists = sorted((holders[kin, stem] for stem in stems[place]), key=len)
        # Of any words that a duplicate may lack and one more, it holds at least one.
        rarest = lists[: int(len(lists) * (1 - _SHARE)) + 1]
        near = sorted({other for found in rarest for other in found[:_COMPARED]})
        twin = next((other for other in near if _alike(stems[place], stems[other])), None)
        if twin is not None:
            yield twin, place
        else:
            for found in lists:
                found.append(place)


def _alike(one: Sequence[str], other: Sequence[str]) -> bool:
    """One may say a little more. A word exchanged or moved may turn advice into its opposite."""
    short, long = sorted((one, other), key=len)
    rest = iter(long)
    return len(short) >= _SHARE * len(long) and all(stem in rest for stem in short)
