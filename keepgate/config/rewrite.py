"""Changes a YAML text in place, so that all that did not change keeps its bytes.

Loading and dumping with ruamel.yaml reflows untouched text, and drops the comments next to a removed item.
"""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ruamel.yaml import YAML, events

from keepgate.config import emit
from keepgate.config.align import hunks
from keepgate.config.values import canonical, same
from keepgate.records import Config

_COLON = re.compile(r"[ \t]*:")
_COMMENT = re.compile(r"[ \t]+#.*")


@dataclass(slots=True)
class _Node:
    """Where a value is written. An alias is a node too, at the place where it is used."""

    start: int
    end: int
    column: int
    form: str
    """`mapping`, `list`, `block` (a block scalar), `scalar` or `alias`."""
    flow: bool = False
    anchored: bool = False
    text: str = ""
    parts: list[_Node] = field(default_factory=list)

    def pairs(self) -> dict[str, tuple[_Node, _Node]]:
        return {key.text: (key, value) for key, value in zip(self.parts[::2], self.parts[1::2], strict=True)}


def rewrites(text: str, old: Config, new: Config) -> Iterator[str]:
    """Texts for `new`, the most faithful to `text` first. The caller takes the first that reads back right."""
    text = text if text.endswith("\n") else text + "\n"
    root = _outline(text)
    for keep_aliases in (True, False):
        if not root.flow and new:
            yield _Rewriter(text, _style(text, root), keep_aliases).rewrite(root, old, new)
    comments = [line + "\n" for line in text[: root.start].splitlines() if line.startswith("#")]
    yield "".join(comments) + emit.document(new)


def _outline(text: str) -> _Node:
    stack = [_Node(0, 0, 0, "list")]
    with warnings.catch_warnings(action="ignore"):
        found = list(YAML(typ="safe", pure=True).parse(text))
    for event in found:
        start, end = event.start_mark.index, event.end_mark.index
        if isinstance(event, events.CollectionEndEvent):
            node = stack.pop()
            node.end = end if node.flow else node.parts[-1].end
        elif isinstance(event, events.NodeEvent):
            node = _Node(start, end, event.start_mark.column, "alias", anchored=bool(event.anchor))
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
    return stack[0].parts[0]


def _style(text: str, root: _Node) -> emit.Style:
    """The file's own indentation, from the first nested mapping or text, and the first list."""
    found: dict[str, int] = {}
    for key, value in root.pairs().values():
        if value.form == "block" and (margin := re.search(r"\n( +)\S", text[value.start : value.end])):
            found.setdefault("block", len(margin[1]) - key.column)
        elif value.parts and not value.flow:
            first = value.parts[0]
            column = first.column if value.form == "mapping" else _dash(text, value, 0)[1]
            found.setdefault(value.form, column - key.column)
    indent = found.get("mapping") or found.get("block") or 2
    return emit.Style(min(indent, 9), found.get("list", indent))


def _dash(text: str, node: _Node, index: int) -> tuple[int, int]:
    """The position and column of the dash before an item."""
    start = text.index("\n", node.parts[index - 1].end) if index else node.start
    position = next(m.start() for m in re.compile(r"#.*|[&!]\S*|-").finditer(text, start) if m[0] == "-")
    return position, position - text.rfind("\n", 0, position) - 1


class _Rewriter:
    def __init__(self, text: str, style: emit.Style, keep_aliases: bool) -> None:
        self.text = text
        self.style = style
        self.keep_aliases = keep_aliases
        self.patches: list[tuple[int, int, str]] = []

    def rewrite(self, root: _Node, old: Config, new: Config) -> str:
        self.mapping(root, old, new)
        pieces, position = [], 0
        # The sort is stable, so what is added inside a value comes before what is added after it.
        for start, end, text in sorted(self.patches, key=lambda patch: patch[:2]):
            pieces += [self.text[position:start], text]
            position = end
        return "".join(pieces) + self.text[position:]

    def unchanged(self, node: _Node, old: Any, new: Any) -> bool:
        """An alias would follow a change at its anchor. The second attempt writes out each in full."""
        return same(old, new) and (self.keep_aliases or not _holds_alias(node))

    def inside(self, node: _Node, old: Any, new: Any) -> bool:
        """Patch within a collection, if it stays the same kind of collection."""
        if not new or not node.parts or type(old) is not type(new):
            return False
        if node.flow:
            return self.flow(node, old, new)
        if node.form == "mapping":
            # Removing the key on a dash's line would remove the dash.
            if not self.starts_line(node.parts[0].start) and node.parts[0].text not in new:
                return False
            self.mapping(node, old, new)
            return True
        if not self.starts_line(_dash(self.text, node, 0)[0]):
            return False
        self.items(node, old, new)
        return True

    def flow(self, node: _Node, old: Any, new: Any) -> bool:
        if node.form == "mapping" and old.keys() == new.keys() == node.pairs().keys():
            parts = [(value, old[name], new[name]) for name, (_, value) in node.pairs().items()]
        elif node.form == "list" and len(old) == len(new):
            parts = list(zip(node.parts, old, new, strict=True))
        else:
            return False
        for part, was, value in parts:
            if not self.unchanged(part, was, value) and not self.inside(part, was, value):
                self.patches.append((part.start, part.end, emit.inline(value, in_flow=True)))
        return True

    def mapping(self, node: _Node, old: dict[str, Any], new: dict[str, Any]) -> None:
        pairs = node.pairs()
        merge_stays = self.keep_aliases and old.keys() <= new.keys()
        for name, (key, value) in pairs.items():
            if name in new and name in old:
                if not self.unchanged(value, old[name], new[name]) and not self.inside(
                    value, old[name], new[name]
                ):
                    self.value(key, value, new[name])
            elif name != "<<" or not merge_stays:
                self.patches.append((key.start - key.column, self.line_end(value), ""))
        end = self.line_end(node)
        for name, item in new.items():
            inherited = merge_stays and name in old and same(old[name], item)
            if name not in pairs and not inherited:
                self.patches.append((end, end, emit.entry(name, item, node.parts[0].column, self.style)))

    def value(self, key: _Node, node: _Node, new: Any) -> None:
        colon = _COLON.match(self.text, key.end)
        start, end = colon.end() if colon else key.end, self.line_end(node)
        one_line = node.flow and node.parts and "\n" not in self.text[start : node.end]
        text = f" {emit.inline(new)}\n" if one_line else emit.after_key(new, key.column, self.style)
        comment = _COMMENT.match(self.text, start) or (
            _COMMENT.search(self.text, node.start, self.text.index("\n", node.start))
            if node.form == "block"
            else _COMMENT.match(self.text, node.end)
            if node.flow or not node.parts
            else None
        )
        head, _, body = text.partition("\n")
        self.patches.append((start, end, f"{head}{comment[0] if comment else ''}\n{body}"))
        if not (node.form == "block" or isinstance(new, str)):
            self.keep_comments(node, end)

    def keep_comments(self, node: _Node, position: int) -> None:
        """Keep the comment lines between the parts of a collection that is replaced as a whole."""
        for part, following in zip(node.parts, node.parts[1:], strict=False):
            lines = re.findall(r"(?<=\n)[ \t]*#.*\n", self.text[part.end : following.start])
            self.patches.append((position, position, "".join(lines)))

    def items(self, node: _Node, old: list[Any], new: list[Any]) -> None:
        dashes = [_dash(self.text, node, index) for index in range(len(old))]
        spans = [
            (at - column, self.line_end(part)) for (at, column), part in zip(dashes, node.parts, strict=True)
        ]
        old_keys, new_keys = [canonical(item) for item in old], [canonical(item) for item in new]
        if not self.keep_aliases:
            old_keys = [
                "" if _holds_alias(part) else key for key, part in zip(old_keys, node.parts, strict=True)
            ]
        # A moved item takes its own lines along, comments included.
        written = {
            key: self.text[start:end]
            for key, (start, end), part in zip(old_keys, spans, node.parts, strict=True)
            if not part.anchored
        }
        stay = set(new_keys)
        for removed, added in hunks(old_keys, new_keys):
            position = spans[removed.start - 1][1] if removed.start else spans[0][0]
            for offset in range(max(len(removed), len(added))):
                i, j = removed.start + offset, added.start + offset
                start, position = spans[i] if i in removed else (position, position)
                if j not in added:
                    self.patches.append((start, position, ""))
                    continue
                edited = i in removed and old_keys[i] not in stay and new_keys[j] not in written
                if not (edited and self.inside(node.parts[i], old[i], new[j])):
                    lines = written.get(new_keys[j]) or self.item(new[j], node.parts[-1], dashes[-1])
                    self.patches.append((start, position, lines))

    def item(self, value: Any, model: _Node, dash: tuple[int, int]) -> str:
        flow = model.flow and "\\n" not in canonical(value)
        gap = model.start - dash[0] if "\n" not in self.text[dash[0] : model.start] else 2
        return emit.item(value, dash[1], self.style, flow=flow, gap=max(gap, 2))

    def starts_line(self, position: int) -> bool:
        return not self.text[self.text.rfind("\n", 0, position) + 1 : position].strip()

    def line_end(self, node: _Node) -> int:
        return self.text.index("\n", node.end) + 1


def _holds_alias(node: _Node) -> bool:
    return node.form == "alias" or any(map(_holds_alias, node.parts))
