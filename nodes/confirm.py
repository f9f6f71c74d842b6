"""The gate: compare the working config with the released one on sealed cases."""

from contextlib import suppress
from operator import itemgetter

from keepgate.config.values import version_of
from keepgate.errors import EvaluationError
from keepgate.graph.state import State, Update
from keepgate.loop.evidence import gather_evidence
from keepgate.loop.must_pass import without_breakers
from keepgate.loop.opening import abandon
from keepgate.loop.run import Run
from keepgate.loop.verdicts import as_update, conclude, disturbance, final, permitted
from keepgate.project.history import waiting
from keepgate.records import Config
from keepgate.secrets import redact_all
from keepgate.wording import points


def confirm(state: State, run: Run) -> Update:
    run.stage = "confirming"
    candidate = redact_all(state["working"])
    if run.searches:
        update = _of_the_search(state, run, candidate)
    elif version_of(candidate) == run.base.version:
        update = {"verdict": "denied"}  # The firewall has stopped it on the way here.
    else:
        update = _verdict(run, candidate, [])
    return {**update, "searching": False, "calls": run.spend.calls}


def _of_the_search(state: State, run: Run, candidate: Config) -> Update:
    kept = state["kept"]
    with suppress(EvaluationError):
        run.trials.collect()
        if (sound := without_breakers(run, kept)) != kept:
            kept, candidate = sound, run.pool.config(sound)
    version = version_of(candidate)
    if version == run.base.version:
        return {"verdict": "error"} if state["verdict"] == "error" else _nothing_found(run)
    if not (run.recorded("looking", version) or run.pool.search.worth_a_look(run.left)):
        reason = (
            f"The search found about {points(run.pool.standing.gain)} points, too little to expect a pass."
            " No look was spent, and the next run goes on from here."
        )
        return {"verdict": "nothing", "reason": reason, "decision": None}
    update = _verdict(run, candidate, kept) | {"working": candidate, "kept": kept}
    if update["verdict"] == "rejected" and run.recorded("evidence", version):
        # The next run must not bring the same mixture back, nor lose every good edit in it.
        ranked = sorted((run.pool.account(edit.id) for edit in run.pool.edits(kept)), key=itemgetter("gain"))
        reason = "It was in the weaker half of a mixture that the gate rejected."
        update["losers"] = [account | {"reason": reason} for account in ranked[: (len(ranked) + 1) // 2]]
    return update


def _nothing_found(run: Run) -> Update:
    if run.ideas.all_crashed:
        return as_update(run.decide(f"error:{run.id}:proposers", "error", str(run.ideas.problem)))
    reason = f"The search found nothing better than the released version. {run.ideas.problem or ''}"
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
        if (older := waiting(run.trace)) and older.run != run.id:
            abandon(run.trace, older.run, "A newer candidate waits in its place.")
        return as_update(conclude(run, candidate, "pending", f"{reason} It waits for `keepgate approve`."))
    return {"verdict": "confirmed", "reason": reason}
