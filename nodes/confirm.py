"""The gate: compare the working config with the released one on sealed cases."""

from contextlib import suppress

from keepgate.config.values import version_of
from keepgate.errors import EvaluationError
from keepgate.graph.state import State, Update
from keepgate.loop.evidence import gather_evidence
from keepgate.loop.run import Run
from keepgate.loop.verdicts import as_update, conclude, disturbance, final, permitted
from keepgate.records import Config
from keepgate.secrets import redact_all


def confirm(state: State, run: Run) -> Update:
    run.stage = "confirming"
    candidate, kept = redact_all(state["working"]), state["kept"]
    update = _without_a_look(state, run, candidate) or _verdict(run, candidate, kept)
    losers = []
    judged = run.request.candidate is None and run.recorded("evidence", version_of(candidate))
    if judged and update["verdict"] == "rejected":
        # Otherwise the next run would bring the same mixture back.
        reason = {"reason": "The gate rejected the mixture that it was in."}
        losers = [run.pool.account(edit.id) | reason for edit in run.pool.edits(kept)]
    return {**update, "losers": losers, "searching": False, "calls": run.spend.calls}


def _without_a_look(state: State, run: Run, candidate: Config) -> Update | None:
    unchanged = version_of(candidate) == run.base.version
    if run.request.candidate is not None:
        return {"verdict": "denied"} if unchanged else None
    with suppress(EvaluationError):
        run.trials.collect()
    if unchanged and state["verdict"] == "error":
        return {"verdict": "error"}
    if unchanged:
        reason = f"The search found nothing better than the released version. {run.ideas.problem or ''}"
    elif run.recorded("looking", version_of(candidate)) or run.pool.search.worth_a_look(run.left):
        return None
    else:
        reason = (
            f"The search found about {100 * run.pool.standing.gain:+.1f} points, too little to expect a pass."
            " No look was spent, and the next run goes on from here."
        )
    return {"verdict": "nothing", "reason": reason.strip(), "decision": None}


def _verdict(run: Run, candidate: Config, kept: list[str]) -> Update:
    version = version_of(candidate)
    if not (ruling := permitted(run, candidate, kept)).allowed:
        return as_update(
            conclude(run, candidate, "denied", ruling.reason, rule=ruling.rule, proposer="state")
        )
    if not (evidence := run.recorded("evidence", version)):
        if earlier := final(run, version):
            return as_update(earlier)
        if problem := disturbance(run):
            return as_update(conclude(run, candidate, "rejected", problem))
        try:
            evidence = gather_evidence(run, candidate, kept)
        except EvaluationError as error:
            return as_update(conclude(run, candidate, "error", str(error)))
    verdict, reason = (evidence.body["evidence"][name] for name in ("verdict", "reason"))
    if verdict != "released":
        return as_update(conclude(run, candidate, verdict, reason))
    measured = evidence.body["evidence"]["metrics"]["candidate"]
    unpriced = measured["cost"] is None and measured["tokens"] is None
    if unpriced and not (ruling := run.boundary.check_unmeasured(candidate)).allowed:
        return as_update(conclude(run, candidate, "denied", ruling.reason, rule=ruling.rule))
    if run.request.dry_run:
        return as_update(conclude(run, candidate, "passed", f"Dry run, so nothing is released. {reason}"))
    if run.event.body["manual"]:
        return as_update(conclude(run, candidate, "pending", f"{reason} It waits for `keepgate approve`."))
    return {"verdict": "confirmed", "reason": reason}
