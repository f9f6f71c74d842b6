"""What all commands share: `-C`, `--json`, exit codes, and the one place where faults become messages."""

from __future__ import annotations

import functools
import os
import signal
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from keepgate.cli.terminal import as_json
from keepgate.errors import KeepgateError
from keepgate.wording import printable

if TYPE_CHECKING:
    from keepgate.api import Project

EXIT_CODES = {"denied": 1, "rejected": 1, "inconclusive": 3, "pending": 3, "error": 4}
_INTERRUPTED = 130


@dataclass(frozen=True)
class Output:
    data: Any
    """For --json."""
    text: str
    exit_code: int = 0
    exact: bool = False
    """Written byte for byte where it goes to a file or a pipe."""


@dataclass(frozen=True)
class Call:
    """The options that every command takes."""

    folder: Path
    json: bool

    @property
    def project(self) -> Project:
        from keepgate.api import Project

        return Project(self.folder, queue=False)


def _shared_options(function: Any) -> Any:
    function = click.option("--json", is_flag=True, help="Print the result as JSON.")(function)
    return click.option("-C", "folder", metavar="DIR", help="The project's folder.")(function)


class _InOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        by_module = {name: getattr(found.callback, "__module__", "") for name, found in self.commands.items()}
        return sorted(by_module, key=lambda name: not by_module[name].endswith(".starting"))


@click.group(cls=_InOrder, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="keepgate")
@_shared_options
def keepgate(folder: str | None, json: bool) -> None:
    """Let an agent improve its own config inside a boundary, and release only on evidence."""


def group(name: str, help: str) -> click.Group:
    return keepgate.group(name, cls=_InOrder, help=help)(_shared_options(lambda folder, json: None))


def command(name: str | None = None, under: click.Group = keepgate) -> Callable[[Callable[..., Output]], Any]:
    """Register `function(call, ...) -> Output` as a command."""

    def register(function: Callable[..., Output]) -> click.Command:
        @_shared_options
        @functools.wraps(function)
        def wrapper(folder: str | None, json: bool, **arguments: Any) -> None:
            sys.exit(_perform(function, _call(), arguments))

        return under.command(name or function.__name__)(wrapper)

    return register


def _call() -> Call:
    context: click.Context | None = click.get_current_context()
    given = []
    while context:
        given.append(context.params)
        context = context.parent
    folder = next((options["folder"] for options in given if options.get("folder")), ".")
    return Call(Path(folder), any(options.get("json") for options in given))


def _perform(function: Callable[..., Output], call: Call, arguments: dict[str, Any]) -> int:
    # A scheduler's SIGTERM ends a run as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        output = function(call, **arguments)
    except KeyboardInterrupt:
        return _fail(call, "Interrupted. Run the same command again to resume.", _INTERRUPTED)
    except KeepgateError as error:
        return _fail(call, str(error), error.exit_code)
    except OSError as error:
        return _fail(call, f"{error}. Check the disk's space and the file's permissions.", 4)
    except Exception as error:
        if os.environ.get("KEEPGATE_DEBUG"):
            raise
        return _fail(call, f"{type(error).__name__}: {error}. Set KEEPGATE_DEBUG=1 for the traceback.", 4)
    if call.json:
        click.echo(as_json(output.data))
    elif output.exact and not sys.stdout.isatty():
        click.echo(output.text.encode(), nl=False)
    elif output.text:
        click.echo(printable(output.text.rstrip("\n")))
    return output.exit_code


def _fail(call: Call, message: str, exit_code: int) -> int:
    from keepgate.secrets import redact

    click.echo(f"keepgate: {printable(redact(message))}", err=True)
    if call.json:
        click.echo(as_json({"verdict": "error", "reason": redact(message)}))
    return exit_code
