"""Where the parts of a YAML text are written, from the positions that ruamel.yaml's parser reports."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field

from ruamel.yaml import YAML, events

from keepgate.config import emit

_COLON = re.compile(r"[ \t]*:")
_COMMENT = re.compile(r"(?<![ \t])[ \t]*#.*")


@dataclass(slots=True)
class Node:
    """Where a value is written. An alias is a node too, at the place where it is used."""

    start: int
    end: int
    column: int
    form: str
    """`mapping`, `list`, `block` (a block scalar), `scalar` or `alias`."""
    flow: bool = False
    anchored: bool = False
    text: str = ""
    parts: list[Node] = field(default_factory=list)

    def pairs(self) -> dict[str, tuple[Node, Node]]:
        return {key.text: (key, value) for key, value in zip(self.parts[::2], self.parts[1::2], strict=True)}


def outline(text: str) -> Node:
    stack = [Node(0, 0, 0, "list")]
    with warnings.catch_warnings(action="ignore"):
        found = list(YAML(typ="safe", pure=True).parse(text))
    for event in found:
        start, end = event.start_mark.index, event.end_mark.index
        if isinstance(event, events.CollectionEndEvent):
            node = stack.pop()
            node.end = end if node.flow else node.parts[-1].end
        elif isinstance(event, events.NodeEvent):
            node = Node(start, end, event.start_mark.column, "alias", anchored=bool(event.anchor))
            stack[-1].parts.append(node)
            if isinstance(event, events.CollectionStartEvent):
                node.form = "mapping" if isinstance(event, events.MappingStartEvent) else "list"
                node.flow = bool(event.flow_style)
                stack.append(node)
            elif isinstance(event, events.ScalarEvent):
                node.form, node.text = "block" if event.style in ("|", ">") else "scalar", event.value
                if node.form == "block":
                    # Empty lines after a block belong to it only if it keeps them.
                    kept = event.value.endswith("\n\n")
                    node.end = end - 1 if kept else start + len(text[start:end].rstrip("\n"))
                elif start == end and stack[-1].form == "mapping" and len(stack[-1].parts) % 2 == 0:
                    # The parser places an absent value at the next token, which may be lines away.
                    node.start = node.end = after_colon(text, stack[-1].parts[-2])
    return stack[0].parts[0]


def after_colon(text: str, key: Node) -> int:
    colon = _COLON.match(text, key.end)
    return colon.end() if colon else key.end


def style_of(text: str, root: Node) -> emit.Style:
    """The file's own indentation, from the first nested mapping or text, and the first list."""
    found: dict[str, int] = {}
    for key, value in root.pairs().values():
        if value.form == "block" and (margin := re.search(r"\n( +)\S", text[value.start : value.end])):
            found.setdefault("block", len(margin[1]) - key.column)
        elif value.parts and not value.flow:
            first = value.parts[0]
            column = first.column if value.form == "mapping" else dash_of(text, value, 0)[1]
            found.setdefault(value.form, column - key.column)
    indent = found.get("mapping") or found.get("block") or 2
    return emit.Style(min(indent, 9), found.get("list", indent))


def dash_of(text: str, node: Node, index: int) -> tuple[int, int]:
    """The position and column of the dash before an item."""
    start = text.index("\n", node.parts[index - 1].end) if index else node.start
    position = next(m.start() for m in re.compile(r"#.*|[&!]\S*|-").finditer(text, start) if m[0] == "-")
    return position, position - text.rfind("\n", 0, position) - 1


def holds_alias(node: Node) -> bool:
    return node.form == "alias" or any(map(holds_alias, node.parts))


def comments_in(text: str, node: Node, start: int, end: int) -> Iterator[re.Match[str]]:
    """The comments from `start` to `end`, which lie around the node. A `#` in a scalar is none."""
    for leaf in _leaves(node):
        stop = text.index("\n", leaf.start) if leaf.form == "block" else leaf.start
        yield from _COMMENT.finditer(text, start, stop)
        start = leaf.end
    yield from _COMMENT.finditer(text, start, end)


def _leaves(node: Node) -> list[Node]:
    return (
        [leaf for part in node.parts for leaf in _leaves(part)]
        if node.form in ("mapping", "list")
        else [node]
    )
