"""Start from the released config, once it is clear that the run could end in a verdict."""

from keepgate.errors import SetupError
from keepgate.gate import fewest_cases
from keepgate.graph.state import State, Update
from keepgate.loop.run import Run
from keepgate.loop.verdicts import as_update

_FEWEST_SEARCH_CALLS = 8


def begin(state: State, run: Run) -> Update:
    last = next((e for e in run.trace.events("token", after=run.event.id) if e.run == run.id), None)
    start = State(run=run.id, round=last.body["round"] if last else 0, searching=True, errors=0, calls=0)
    start |= State(working=run.base.config, kept=[], best=[], losers=[], proposals=[], asked=[])
    start |= State(token=None, first_token=None, verdict="", reason="", decision=None)
    if (release := run.trace.last("decision", verdicts=["released"])) and release.run == run.id:
        return {**start, "working": run.trace.config(str(release.version)), **as_update(release)}
    if pending := run.trace.get(f"pending:{run.id}"):
        kept = [edit["id"] for edit in pending.body["edits"]]
        working = run.trace.config(str(pending.version))
        return {**start, "working": working, "kept": kept, "searching": False, **as_update(pending)}
    if run.searches and not last:
        try:
            _require_room(run)
        except SetupError as error:
            run.trace.append(
                "end", {"verdict": "error", "reason": str(error)}, run=run.id, key=f"end:{run.id}"
            )
            raise
    return {**start}


def _require_room(run: Run) -> None:
    fewest, sealed = fewest_cases(run.level), len(run.cases.sealed)
    if sealed < fewest or not run.cases.search:
        raise SetupError(
            f"Nothing can pass: {sealed} of the {sealed + len(run.cases.search)} cases are sealed, and a"
            f" verdict needs {fewest} or more: about {fewest * 5 // 2} in all, hundreds for a small gain."
        )
    needed = ((fewest + run.checks) * run.sides + _FEWEST_SEARCH_CALLS) * run.calls_a_case
    if run.spend.left < needed:
        raise SetupError(
            f"The budget of {run.spend.left} calls cannot pay for one verdict, which takes {needed} at the"
            " very least. Raise --max-calls; `keepgate doctor` says what a run needs."
        )
    if not (run.proposers or run.ideas.waiting or run.pool.search.open):
        raise SetupError("There is nothing to try. Name `proposers` in keepgate.yaml, or widen the policy.")
