"""`learn`: review the runs that are new, and word the drafts that they add to."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from keepgate.cases import Cases
from keepgate.firewall.sealed import SealedInputs
from keepgate.project.folder import Folder
from keepgate.project.settings import read_settings
from keepgate.runs.records import ObservedRun
from keepgate.runs.scrubbing import scrub
from keepgate.runs.search_runs import search_failures
from keepgate.tips.merging import merge_drafts
from keepgate.tips.quoting import named
from keepgate.tips.records import Learned, Review
from keepgate.tips.reviewing import objection, review
from keepgate.tips.rewording import reword
from keepgate.tips.settings import Triggers
from keepgate.tips.standing import list_tips
from keepgate.tips.steps import text_of
from keepgate.tips.store import Draft, TipStore
from keepgate.tips.waste import ONE_BY_ONE
from keepgate.tips.words import words_in
from keepgate.trace import Trace

_TRIGGER_WORDS = 8
_BATCH_WORDS = frozenset(words_in("batch bulk multi multiple list"))


def learn(folder: Folder, *, max_calls: int | None = None, wait: float = 0) -> Learned:
    settings = read_settings(folder.settings)
    with folder.exclusive("learn", wait), TipStore(folder) as store, folder.trace() as trace:
        cases = settings.case_files.read(folder)
        store.add(search_failures(folder, cases.search), "search")
        known = {draft.id for draft in store.drafts()}
        grades, sealed = _review_new(store, trace, _Sealed(cases), settings.tips.triggers)
        merge_drafts(store)
        drafts = store.drafts()
        _word(store, drafts)
        spent = reword(folder, store, settings, max_calls)
        drafted = sum(draft.id not in known for draft in drafts)
        if grades or sealed or spent.calls:
            told = {
                "grades": grades,
                "sealed": sealed,
                "drafted": drafted,
                "calls": spent.calls,
                "usd": spent.usd,
            }
            trace.append("learn", told | {"grades": {str(grade): n for grade, n in grades.items()}})
        return Learned(grades, sealed, drafted, spent.calls, spent.usd, spent.problem, list_tips(folder))


class _Sealed:
    """Whether a run was on a sealed case, alone, inside a template, or in any turn of a conversation."""

    def __init__(self, cases: Cases) -> None:
        self._keys = {case.key for case in cases.sealed}
        self._search = {case.key for case in cases.search}
        inputs = [case.input for case in cases.sealed]
        self._inputs = SealedInputs({*inputs, *scrub(inputs)})

    def __contains__(self, run: ObservedRun) -> bool:
        said = {text_of(message) for message in run.messages if message["role"] == "user"} | {run.input}
        if run.key in self._search:
            said.remove(run.input)
        return run.key in self._keys or any(
            self._inputs.holds(text) or self._inputs.quotes(text.splitlines()) for text in said
        )


def _review_new(
    store: TipStore, trace: Trace, sealed: _Sealed, limits: Triggers
) -> tuple[dict[int, int], int]:
    grades: Counter[int] = Counter()
    passed_over = 0
    while runs := store.unlearned():
        usable = [run for run in runs if run not in sealed]
        reviews = list(_reviews(store, usable, sealed, limits))
        # Recorded first: after a crash an input may be seen without a tip, but never the other way round.
        if keys := sorted({run.key for run, found in reviews if found.findings}):
            trace.append("seen", {"keys": keys})
        with store.together():
            for run, found in reviews:
                store.note(run, found)
            store.learned(runs)
        grades.update({run.number: found.grade for run, found in reviews}.values())
        passed_over += len(runs) - len(usable)
    return dict(sorted(grades.items())), passed_over


def _reviews(
    store: TipStore, runs: Iterable[ObservedRun], sealed: _Sealed, limits: Triggers
) -> Iterator[tuple[ObservedRun, Review]]:
    """A run that objects to the one before it in its conversation has that one reviewed again."""
    for run in runs:
        earlier, later = store.beside(run)
        against = objection(run.input, later.input) if later and later not in sealed else None
        yield run, review(run, limits, against)
        if earlier and (said := objection(earlier.input, run.input)) is not None and earlier not in sealed:
            yield earlier, review(earlier, limits, said)


def _word(store: TipStore, drafts: Sequence[Draft]) -> None:
    tools = store.list_tools()
    # Which tool takes a list may be learned from any later run.
    due = [d for d in drafts if not d.offered and (d.stale or d.pattern.startswith(ONE_BY_ONE))]
    worded = [
        (d, d.text if d.reworded else _text(d, tools), _trigger(d, store.sample(d.id).values())) for d in due
    ]
    with store.together():
        for draft, text, trigger in worded:
            store.word(draft.id, text, trigger, reworded=draft.reworded)


def _text(draft: Draft, list_tools: Sequence[str]) -> str:
    text = draft.advice
    if draft.pattern.startswith(ONE_BY_ONE):
        own = words_in(draft.tool).keys()
        batch = next((tool for tool in list_tools if words_in(tool).keys() - _BATCH_WORDS == own), None)
        text += f" to {named(batch)}." if batch else ", if a tool takes a list."
    if draft.kind == "optimization" and (calls := round(draft.saving.calls or 0)):
        text += f" That saves about {calls} call{'s' * (calls > 1)}."
    return text


def _trigger(draft: Draft, inputs: Iterable[Sequence[str]]) -> str:
    """The words that the draft's tasks have in common, and those of its tool's name."""
    spelling: dict[str, str] = {}
    counts: Counter[str] = Counter()
    tasks = [words_in(" ".join(words)) for words in inputs]
    for words in tasks:
        spelling = words | spelling
        counts.update(words.keys())
    ranked = counts.most_common(_TRIGGER_WORDS)
    shared = [stem for stem, count in ranked if count > 1 and count >= len(tasks) / 6]
    chosen = {stem: spelling[stem] for stem in (shared if len(tasks) > 2 and shared else dict(ranked))}
    return " ".join((words_in(draft.tool) | chosen).values())
