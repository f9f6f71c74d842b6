"""Recording what became of edits. `keep` and `rollback` both end a round here."""

from collections.abc import Iterable, Mapping
from typing import Any

from keepgate.loop.run import Run


def settle(run: Run, verdict: str, accounts: Iterable[Mapping[str, Any]]) -> None:
    """Record `kept` or `rolled_back` once for each edit, with its estimates."""
    accounts = list(accounts)
    if not accounts:
        return
    with run.trace.together():
        for account in accounts:
            told = {name: account[name] for name in ("summary", "proposer", "rationale")}
            run.decide(
                f"{verdict}:{run.id}:{account['id']}", verdict, account["reason"], edit=account, **told
            )
    if verdict == "rolled_back":
        run.pool.drop(account["id"] for account in accounts)
