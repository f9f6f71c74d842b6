"""A gate's result for continuous integration: Markdown for a pull request, and JUnit XML."""

from __future__ import annotations

import re
from xml.etree.ElementTree import Element, SubElement, tostring

from keepgate import wording
from keepgate.loop.request import Result
from keepgate.wording import one_line, printable

_LONGEST_DIFF = 40_000
"""A comment on GitHub holds 65,536 characters."""


def markdown(result: Result) -> str:
    verdict = "would be released" if result.dry_run and result.verdict == "released" else result.verdict
    parts = [f"### keepgate: {verdict}", _code(result.reason)]
    if (evidence := result.evidence) and evidence["gain"]:
        changed = f"{len(evidence['fixed'])} fixed, {len(evidence['broken'])} broken"
        header, *rows = wording.guard_rows(evidence)
        rows = [[_code(name).replace("|", "\\|"), *rest] for name, *rest in rows]
        parts.append(f"**Gain:** {wording.gain_text(evidence)}; {changed}.")
        parts.append("\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)))
    if result.diff:
        diff = printable(result.diff[:_LONGEST_DIFF].rstrip("\n"))
        fence = _longer_than_any_backticks(diff) + "``"
        parts.append(f"{fence}diff\n{diff}\n{fence}")
    return "\n\n".join([*parts, f"{result.calls:,} calls."]) + "\n"


def junit(result: Result) -> str:
    failure = {"denied": "failure", "rejected": "failure", "inconclusive": "failure", "error": "error"}
    checks = [("firewall", "failure" if result.verdict == "denied" else None, result.reason)]
    checks.append(
        ("gate", "skipped" if result.verdict == "denied" else failure.get(result.verdict), result.reason)
    )
    for guard in (result.evidence or {}).get("guards", ()):
        problem = {"ok": None, "objects": "failure"}.get(guard["status"], "skipped")
        checks.append(
            (f"{guard['name']} against {guard['against']}", problem, guard["note"] or guard["status"])
        )

    counts = {"failures": "failure", "errors": "error", "skipped": "skipped"}
    totals = {name: str(sum(problem == kind for _, problem, _ in checks)) for name, kind in counts.items()}
    suites = Element("testsuites")
    suite = SubElement(suites, "testsuite", totals, name="keepgate", tests=str(len(checks)))
    for name, problem, message in checks:
        case = SubElement(suite, "testcase", classname="keepgate", name=_xml_text(name))
        if problem:
            SubElement(case, problem, message=_xml_text(message))
    return tostring(suites, encoding="unicode", xml_declaration=True) + "\n"


def _code(text: str) -> str:
    """In a code span, a link, a mention or HTML is only text."""
    ticks = _longer_than_any_backticks(text)
    return f"{ticks} {printable(one_line(text, 2000))} {ticks}"


def _longer_than_any_backticks(text: str) -> str:
    return "`" * (1 + max(map(len, re.findall("`+", text)), default=0))


def _xml_text(text: str) -> str:
    return re.sub("[\ufffe\uffff]", "", printable(text))
