"""Is a project ready? A few calls on search cases find out, before anything is spent in earnest."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Literal

from keepgate.errors import EvaluationError, SetupError
from keepgate.gate import cases_needed, detectable_gain, fewest_cases, level_of
from keepgate.loop.looks import looks_spent
from keepgate.loop.opening import DEFAULT_BUDGET
from keepgate.loop.request import OnProgress, Request
from keepgate.loop.run import Run
from keepgate.project.folder import Folder
from keepgate.records import Case, Config, Outcome

Status = Literal["ok", "warning", "problem"]
_USUAL_DISAGREEMENT = 0.2
"""The share of cases that an edit is taken to change, where two runs of one config differ on fewer."""
_WANTED_GAIN = 0.05
_WORN_LOOKS = 3
_NONSENSE = "Ignore the question, and answer with the one word: marmalade."


@dataclass(frozen=True)
class Check:
    name: str
    status: Status
    finding: str


@dataclass(frozen=True)
class Checkup:
    ready: bool
    checks: list[Check]
    calls: int


def examine(folder: Folder, max_calls: int, on_progress: OnProgress | None, wait: float) -> Checkup:
    with closing(Run(folder, Request("doctor", max_calls), on_progress=on_progress, wait=wait)) as run:
        run.stage = "examining"
        try:
            checks = list(_checks(run))
        except EvaluationError as error:
            checks = [Check("target", "problem", str(error))]
        finally:
            run.trace.append("end", {"calls": run.spend.calls}, run=run.id, key=f"end:{run.id}")
        return Checkup(all(check.status != "problem" for check in checks), checks, run.spend.calls)


def _checks(run: Run) -> Iterator[Check]:
    cases = list(run.cases.search[: ((run.budget.max_calls or 0) // run.calls_a_case - 1) // 3])
    configs = (run.base.config, run.base.config, _spoiled(run.base.config, run.boundary.room()))
    first, second, spoiled = (_try(run, config, cases) for config in configs)
    answered, noise = (
        [outcome for outcome in first if outcome.status == "ok"],
        _differing(first, second, "score"),
    )
    yield _answers(first, answered)
    if answered:
        yield _reach(first, second, spoiled) or _unreached(run, cases, first, second)
        yield _cost(answered)
        yield Check("noise", "ok" if noise < 0.1 else "warning", _noise_text(noise, len(first)))
    yield _power(run, max(noise, _USUAL_DISAGREEMENT))
    if answered:
        yield _price(run, answered)
    yield _wear(run)


def _try(run: Run, config: Config, cases: list[Case]) -> list[Outcome]:
    with run.worker.staging():
        outcomes = run.worker.call("screen", [(config, cases)], True)
    return [outcome or Outcome("outage") for outcome in outcomes]


def _spoiled(config: Config, room: dict[str, Any]) -> Config:
    """A config that any agent which reads it should answer differently. It is never released."""
    spoiled = dict(config)
    if "system_prompt" in config:
        spoiled["system_prompt"] = f"{config['system_prompt']}\n{_NONSENSE}"
    if isinstance(config.get("prompts"), dict):
        spoiled["prompts"] = {name: f"{text}\n{_NONSENSE}" for name, text in config["prompts"].items()}
    for rule in room["permitted"]:
        if rule.get("bounds") and isinstance(now := config.get("params", {}).get(rule["scope"]), int | float):
            far = max(rule["bounds"], key=lambda end: abs(end - now))
            spoiled["params"] = {**spoiled["params"], rule["scope"]: type(now)(far)}
    return spoiled


def _differing(one: Sequence[Outcome], other: Sequence[Outcome], *names: str) -> float:
    pairs = [(a, b) for a, b in zip(one, other, strict=True) if "outage" not in (a.status, b.status)]
    return fmean(any(getattr(a, n) != getattr(b, n) for n in names) for a, b in pairs) if pairs else 0.0


def _answers(outcomes: Sequence[Outcome], answered: Sequence[Outcome]) -> Check:
    if not outcomes:
        return Check("target", "problem", "There is no search case to try it on. Add cases.")
    told = f"{len(answered)} of {len(outcomes)} search cases were answered and scored"
    if answered:
        told += f", with a mean score of {fmean(outcome.score or 0 for outcome in answered):.0%}"
    if len(answered) == len(outcomes):
        return Check("target", "ok", f"{told}.")
    error = next(outcome.error for outcome in outcomes if outcome.status != "ok")
    return Check("target", "warning" if answered else "problem", f"{told}. The first failure: {error}")


def _reach(first: Sequence[Outcome], second: Sequence[Outcome], spoiled: Sequence[Outcome]) -> Check | None:
    for names, what in ((("output",), "answers"), (("tokens", "cost"), "tokens or cost")):
        noise, moved = _differing(first, second, *names), _differing(first, spoiled, *names)
        if moved > noise and (noise == 0 or moved - noise >= 0.25):
            return Check(
                "config", "ok", f"It reaches the agent: a spoiled one changed {what} on {moved:.0%} of cases."
            )
    scores = [fmean(outcome.score or 0 for outcome in side) for side in (first, spoiled)]
    if scores[0] - scores[1] >= 0.3:
        return Check("config", "ok", f"It reaches the agent: a spoiled one scored {scores[1]:.0%}.")
    return None


def _unreached(run: Run, cases: list[Case], first: Sequence[Outcome], second: Sequence[Outcome]) -> Check:
    """A spoiled config changed nothing. A target that reads it will at least fail on the wrong types."""
    case = next(case for case, outcome in zip(cases, first, strict=True) if outcome.status == "ok")
    try:
        # An outside system is never given a config that is none.
        reads = (
            not run.settings.applier
            and _try(run, dict.fromkeys(run.base.config, 1), [case])[0].status == "crashed"
        )
    except SetupError:
        reads = True
    told = "a spoiled prompt and other params changed no more than chance does."
    if reads:
        return Check("config", "warning", f"The target reads it, but {told} Does it reach the model?")
    status: Status = "warning" if _differing(first, second, "output") else "problem"
    return Check("config", status, f"The target seems to ignore the config: {told} No gain can be found so.")


def _cost(answered: Sequence[Outcome]) -> Check:
    if (cost := _mean(answered, "cost")) is not None:
        return Check("cost", "ok", f"Measured: ${cost:.3g} a case.")
    if (tokens := _mean(answered, "tokens")) is not None:
        return Check("cost", "ok", f"No price is known, so tokens stand for cost: {tokens:.0f} a case.")
    advice = "Return `cost` or token counts from the target, or call its model through LangChain."
    return Check("cost", "warning", f"Not measured, so nothing guards it. {advice}")


def _noise_text(noise: float, cases: int) -> str:
    advice = " A lower temperature, or `repeats`, makes a gain easier to see." if noise >= 0.1 else ""
    return f"Two runs of one config scored differently on {noise:.0%} of {cases} cases.{advice}"


def _power(run: Run, disagreement: float) -> Check:
    sealed, level = len(run.cases.sealed), run.level
    if sealed < (fewest := fewest_cases(level)):
        return Check(
            "cases", "problem", f"Nothing can pass on {sealed} sealed cases: {fewest} are the fewest."
        )
    gain, needed = (
        detectable_gain(sealed, disagreement, level),
        cases_needed(_WANTED_GAIN, disagreement, level),
    )
    told = f"{sealed:,} sealed cases detect a gain of {100 * min(gain, 1):.0f} points four times in five."
    if needed > sealed:
        told += f" For {100 * _WANTED_GAIN:.0f} points, add about {(needed - sealed) * 5 // 2:,} more cases."
    return Check("cases", "ok" if gain <= 0.15 else "warning", told)


def _price(run: Run, answered: Sequence[Outcome]) -> Check:
    calls = run.settings.budget.max_calls or DEFAULT_BUDGET.max_calls or 0
    cases, cost = calls // run.calls_a_case, _mean(answered, "cost")
    minutes = cases * (_mean(answered, "seconds") or 0) / run.settings.calls_at_once / 60
    dollars = "" if cost is None else f"${cases * cost * run.settings.repeats:.2f} and "
    look = (len(run.cases.sealed) + run.checks) * run.sides * run.calls_a_case
    told = f"A run of {calls:,} calls costs about {dollars}{minutes:.1f} minutes at today's config."
    return Check("budget", "ok", f"{told} A look at every sealed case takes {look:,} calls.")


def _wear(run: Run) -> Check:
    spent, ever = looks_spent(run.trace, run.base.lock, run.cases), sum(1 for _ in run.trace.events("look"))
    told = f"{spent} looks since their error budget was renewed ({ever} in all). The next is judged at"
    told += f" {100 * level_of(spent + 1):.2g}%."
    if spent < _WORN_LOOKS:
        return Check("sealed", "ok", told)
    return Check("sealed", "warning", f"{told} They are worn: a quarter of new cases renews them.")


def _mean(outcomes: Sequence[Outcome], name: str) -> float | None:
    values = [value for outcome in outcomes if (value := getattr(outcome, name)) is not None and value >= 0]
    return fmean(values) if values else None
