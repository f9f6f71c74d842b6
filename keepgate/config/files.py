"""Reads and writes the files that people edit."""

from __future__ import annotations

import json
import os
import shutil
import warnings
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import DuplicateKeyError, RoundTripConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import ReaderError

from keepgate.config.rewrite import rewrites
from keepgate.config.values import MAX_CHARACTERS, MAX_DEPTH, plain, same, unix_ends, version_of
from keepgate.errors import KeepgateError, SetupError
from keepgate.records import Config

MAX_BYTES = 2 * MAX_CHARACTERS

_TAG = "tag:yaml.org,2002:"
_TEXT_TAGS = ("str", "timestamp", "value", "merge")


class _Constructor(RoundTripConstructor):
    """Builds JSON values only, where ruamel.yaml would build dates, or an int for an anchored boolean."""

    def construct_object(self, node: Any, deep: bool = False) -> Any:
        # Left alone, ruamel.yaml reads the first as null and drops the second's tag, both in silence.
        if node in self.recursive_objects:
            raise MarkedYAMLError(problem="this value holds itself", problem_mark=node.start_mark)
        if str(node.tag).removeprefix(_TAG) not in (
            *_TEXT_TAGS,
            "null",
            "bool",
            "int",
            "float",
            "seq",
            "map",
        ):
            raise MarkedYAMLError(
                problem=f"the tag {node.tag!r} is not supported", problem_mark=node.start_mark
            )
        return super().construct_object(node, deep)


for _tag in _TEXT_TAGS:
    _Constructor.add_constructor(_TAG + _tag, lambda _, node: _text_of(node))
_Constructor.add_constructor(_TAG + "bool", RoundTripConstructor.construct_yaml_bool)


def _text_of(node: Any) -> str:
    if not isinstance(node.value, str):
        raise MarkedYAMLError(problem="expected text", problem_mark=node.start_mark)
    # The round-trip scanner marks each fold of a `>` block with a bell.
    text = node.value.replace("\a", "") if node.style == ">" else node.value
    # JSON, which is also YAML, writes an emoji as two escapes.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def read_text(path: Path | str) -> str:
    """A file's text, with its own line ends."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise SetupError(f"{path}: the file is larger than {MAX_BYTES:,} bytes. Make it smaller.")
        return data.decode("utf-8-sig")
    except FileNotFoundError:
        raise SetupError(f"{path}: there is no such file. Check the path, or create the file.") from None
    except OSError as error:
        raise SetupError(
            f"{path}: cannot be read ({error.strerror}). Check the path and its rights."
        ) from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise SetupError(f"{path}:{line}: this is not UTF-8. Save the file as UTF-8.") from None


def read_yaml(path: Path | str) -> Any:
    """A ruamel.yaml round-trip document, whose mappings and lists know their line numbers."""
    return parse_yaml(read_text(path), str(path))


def parse_yaml(text: str, where: str) -> Any:
    yaml = YAML()
    yaml.Constructor = _Constructor
    yaml.max_depth = MAX_DEPTH + 1
    text = unix_ends(text)
    try:
        with warnings.catch_warnings(action="ignore"):
            document = yaml.load(text)
    except MarkedYAMLError as error:
        raise SetupError(_explain(error, where, text)) from None
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise SetupError(f"{where}:{line}: YAML cannot hold U+{error.character:04X}. Remove it.") from None
    # ruamel.yaml lets these out for a bad tag, escape or directive, such as `!!int x` or `%YAML 1.7`.
    except (YAMLError, ValueError, TypeError, LookupError, AttributeError, AssertionError, OverflowError):
        raise SetupError(
            f"{where}: a tag, number or directive is not valid YAML. Put it in quotes."
        ) from None
    plain(document, where)
    return document


def _explain(error: MarkedYAMLError, where: str, text: str) -> str:
    mark = error.problem_mark or error.context_mark
    place = f"{where}:{mark.line + 1}" if mark else where
    problem = str(error.problem or error.context)
    if isinstance(error, DuplicateKeyError):
        # The rest of the message quotes both values, which may be long or secret.
        return f"{place}: {problem.partition(' with value')[0]}. Keep one of the two."
    if type(error).__name__ == "MaxDepthExceededError":
        return f"{place}: this is nested more than {MAX_DEPTH} deep. Flatten it."
    if mark and "\xa0" in "".join(text.split("\n")[max(mark.line - 1, 0) : mark.line + 1]):
        return (
            f"{place}: not valid YAML: {problem}. Replace the no-break space on this line or the one above."
        )
    opened = error.context_mark
    if opened and opened.line != mark.line:
        problem += f" ({error.context} from line {opened.line + 1})"
    return f"{place}: not valid YAML: {problem}. Indent with spaces, and put text with ': ' or '#' in quotes."


def read_config(path: Path | str) -> Config:
    return _mapping(read_yaml(path), str(path))


def read_candidate(path: Path | str) -> dict[str, Any]:
    """A candidate in YAML or JSON."""
    text = read_text(path)
    try:
        # JSON goes first: YAML would read NaN as text, and refuse some raw characters that JSON allows.
        value = json.loads(text, object_pairs_hook=_without_duplicates)
    except (ValueError, RecursionError):
        value = parse_yaml(text, str(path))
    return _mapping(value, str(path))


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise ValueError("duplicate key")  # The YAML reader then names its line.
    return mapping


def _mapping(value: Any, where: str) -> dict[str, Any]:
    copy = plain(value, where)
    if not isinstance(copy, dict):
        raise SetupError(f"{where}:1: expected a mapping. Start with a key, such as `system_prompt: ...`.")
    return copy


def write_config(path: Path | str, config: Config, *, expect: str) -> bool:
    """Rewrite what changed and nothing else. False, with nothing written, unless the file holds `expect`."""
    try:
        text = read_text(path)
        old = _mapping(parse_yaml(text, str(path)), str(path))
    except SetupError:
        return False  # A person is in the middle of an edit.
    if version_of(old) != expect:
        return False
    config = plain(config, str(path))
    if same(old, config):
        return True
    new = next((new for new in rewrites(unix_ends(text), old, config) if _reads_as(new, config)), None)
    if new is None:
        raise SetupError(f"{path}: the new config cannot be written as YAML. Shorten its keys or its text.")
    return _replace(Path(path), new.replace("\n", "\r\n") if "\r\n" in text else new, only_if=text)


def _reads_as(text: str, config: Config) -> bool:
    try:
        return len(text.encode()) <= MAX_BYTES and same(plain(parse_yaml(text, ""), ""), config)
    except SetupError:
        return False


def write_atomically(path: Path | str, text: str) -> None:
    """A reader, or a crash, finds the old file or the new one. Links and the file's mode are kept."""
    _replace(Path(path), text)


def _replace(path: Path, text: str, only_if: str | None = None) -> bool:
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
        # Editors take no lock, so look for a person's edit as late as possible.
        if only_if is not None and read_text(target) != only_if:
            return False
        draft.replace(target)
        _sync_folder(target.parent)
    except OSError as error:
        raise KeepgateError(
            f"{path}: cannot be written ({error.strerror}). Check the folder's rights and free space."
        ) from None
    finally:
        if draft.exists():
            draft.unlink()
    return True


def _sync_folder(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
