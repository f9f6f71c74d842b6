"""A slot as a crontab line, or as a pair of systemd units."""

from __future__ import annotations

import hashlib
import re
import shlex
from pathlib import Path

from keepgate.upkeep.jobs import KEEPGATE, RESULTS
from keepgate.upkeep.slots import DAY, HOUR, WEEK, Slot

_DAYS = ("Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat")


def cron_line(slot: Slot) -> str:
    minutes, hour, day = _times(slot)
    fields = [",".join(map(str, minutes)), hour, None, None, day]
    when = ("*" if field is None else str(field) for field in fields)
    return " ".join([*when, *map(_for_cron, _command(slot))])


def systemd_units(slot: Slot) -> dict[str, str]:
    """File names and their text."""
    label = re.sub(r"[^A-Za-z0-9]+", "-", Path(slot.project).name)[:40].strip("-")
    name = f"keepgate-{label}-{hashlib.sha256(slot.project.encode()).hexdigest()[:6]}-{slot.job}"
    unit = f"[Unit]\nDescription=keepgate {slot.job} for {label}\n\n"
    program, *arguments = _command(slot)
    # Variables are expanded in the arguments, and not in the program's path.
    words = [program, *(argument.replace("$", "$$") for argument in arguments)]
    service = (
        f"[Service]\nType=oneshot\nExecStart={' '.join(map(_for_systemd, words))}\n"
        f"SuccessExitStatus={' '.join(str(code) for code in RESULTS if code)}\n"
    )
    minutes, hour, day = _times(slot)
    clock = f"{'*' if hour is None else f'{hour:02}'}:{','.join(f'{minute:02}' for minute in minutes)}:00"
    calendar = f"{'' if day is None else _DAYS[day]} *-*-* {clock}".strip()
    # By default systemd gathers the timers of one minute. Catching up after a boot would gather them all.
    timer = f"[Timer]\nOnCalendar={calendar}\nAccuracySec=1s\n\n[Install]\nWantedBy=timers.target\n"
    return {f"{name}.service": unit + service, f"{name}.timer": unit + timer}


def _command(slot: Slot) -> list[str]:
    return [*KEEPGATE, "-C", slot.project, "job", slot.job, "--every", str(slot.every)]


def _times(slot: Slot) -> tuple[list[int], int | None, int | None]:
    """Minutes, hour and day of the week. None is every one."""
    if slot.every <= HOUR:
        return list(range(slot.offset, HOUR, slot.every)), None, None
    return [slot.offset % HOUR], slot.offset % DAY // HOUR, slot.offset // DAY if slot.every == WEEK else None


def _for_cron(word: str) -> str:
    # Cron ends the command at a bare %. Outside the quotes, no backslash in the word can undo the escape.
    return "\\%".join(shlex.quote(part) if part else "" for part in word.split("%"))


def _for_systemd(word: str) -> str:
    if re.fullmatch(r"[\w./-]+", word, re.ASCII):
        return word
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'
