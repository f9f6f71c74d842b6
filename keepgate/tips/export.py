"""Tips and the error registry in words: for a terminal, and as Markdown."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from keepgate.tips.records import Effect, KnownError, Saving, Tip
from keepgate.wording import NOT_MEASURED, points

_SOURCES_SHOWN = 10
_SPECIAL = re.compile(r"[\\`*_\[\]<>|#&~]")


def effect_text(effect: Effect | None) -> str:
    if effect is None:
        return NOT_MEASURED
    cost = "" if effect.cost_rise is None else f", cost {effect.cost_rise:+.0%}"
    return f"{points(effect.gain)} ± {100 * effect.spread:.1f} points{cost}"


def facts(tip: Tip) -> list[tuple[str, str]]:
    more = len(tip.sources) - _SOURCES_SHOWN
    rows = {
        "status": f"{tip.status}. {tip.reason}".rstrip(". "),
        "domain": tip.domain,
        "trigger": tip.trigger,
        "effect": effect_text(tip.effect) + (f", in {tip.effect.trials} trials" if tip.effect else ""),
        "estimated saving": tip.saving and _saving_text(tip.saving),
        "up for removal": tip.removal,
        "runs": ", ".join(tip.sources[:_SOURCES_SHOWN]) + (f" and {more:,} more" if more > 0 else ""),
    }
    return [(name, str(value)) for name, value in rows.items() if value]


def error_rows(errors: Sequence[KnownError]) -> list[list[str]]:
    """With a header row."""
    rows = [["runs", "mended", "last seen", "domain", "tool", "error", "fix"]]
    for e in errors:
        rows.append(
            [
                str(e.runs),
                str(e.mended),
                e.last_seen[:10],
                e.domain or "-",
                e.tool or "-",
                e.error,
                e.fix or "-",
            ]
        )
    return rows


def markdown(tips: Sequence[Tip], errors: Sequence[KnownError]) -> str:
    return "\n".join(_lines(tips, errors)) + "\n"


def _lines(tips: Sequence[Tip], errors: Sequence[KnownError]) -> Iterator[str]:
    yield "# Tips"
    for tip in tips:
        yield from ("", f"## {_text(tip.kind)} {tip.id}", "", f"> {_text(tip.text)}", "")
        yield from (f"- {name.capitalize()}: {_text(value)}" for name, value in facts(tip))
    yield from ("", "# Error registry", "")
    header, *rows = error_rows(errors)
    for row in (header, ["---"] * len(header), *rows) if rows else ():
        yield f"| {' | '.join(map(_text, row))} |"
    if not rows:
        yield "No errors."


def _saving_text(saving: Saving) -> str:
    forms = ((saving.calls, "{:.1f} calls"), (saving.usd, "${:.3g}"), (saving.seconds, "{:.1f} s"))
    return ", ".join(form.format(value) for value, form in forms if value is not None) + " a run"


def _text(text: str) -> str:
    """Names in backticks stay code. Nothing else can be markup."""
    line = "".join(character for character in " ".join(text.split()) if character.isprintable())
    parts = re.split(r"(`[\w.:-]+`)", line)
    return "".join(part if n % 2 else _SPECIAL.sub(r"\\\g<0>", part) for n, part in enumerate(parts))
