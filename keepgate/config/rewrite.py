"""Changes a YAML text in place, so that all that did not change keeps its bytes.

Loading and dumping with ruamel.yaml reflows untouched text, and drops the comments next to a removed item.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

from keepgate.config import emit
from keepgate.config.align import hunks
from keepgate.config.outline import Node, after_colon, comments_in, dash_of, holds_alias, outline, style_of
from keepgate.config.values import canonical, same
from keepgate.records import Config

_SPACE = re.compile(r" +(?=[^\s#])")


def rewrites(text: str, old: Config, new: Config) -> Iterator[str]:
    """Texts for `new`, the most faithful first. The caller takes the first that reads back right."""
    text = text if text.endswith("\n") else text + "\n"
    root = outline(text)
    if not root.flow and new:
        style = style_of(text, root)
        # A new block takes in a deeply indented comment or a blank line after it, where quotes do not.
        for keep_aliases, blocks in product((True, False), repeat=2):
            yield _Rewriter(text, replace(style, blocks=blocks), keep_aliases).rewrite(root, old, new)
    comments = [line + "\n" for line in text[: root.start].splitlines() if line.startswith("#")]
    yield "".join(comments) + emit.document(new)


class _Rewriter:
    def __init__(self, text: str, style: emit.Style, keep_aliases: bool) -> None:
        self.text = text
        self.style = style
        self.keep_aliases = keep_aliases
        self.patches: list[tuple[int, int, str]] = []

    def rewrite(self, root: Node, old: Config, new: Config) -> str:
        self.mapping(root, old, new)
        pieces, position = [], 0
        # The sort is stable, so what is added inside a value comes before what is added after it.
        for start, end, text in sorted(self.patches, key=lambda patch: patch[:2]):
            pieces += [self.text[position:start], text]
            position = end
        return "".join(pieces) + self.text[position:]

    def unchanged(self, node: Node, old: Any, new: Any) -> bool:
        """An alias would follow a change at its anchor. The second attempt writes out each in full."""
        return same(old, new) and (self.keep_aliases or not holds_alias(node))

    def inside(self, node: Node, old: Any, new: Any) -> bool:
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
        if not self.starts_line(dash_of(self.text, node, 0)[0]):
            return False
        self.items(node, old, new)
        return True

    def flow(self, node: Node, old: Any, new: Any) -> bool:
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

    def mapping(self, node: Node, old: dict[str, Any], new: dict[str, Any]) -> None:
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

    def value(self, key: Node, node: Node, new: Any) -> None:
        """Replace all that follows a key, except for the comments."""
        start, end = after_colon(self.text, key), self.line_end(node)
        one_line = node.flow and node.parts and "\n" not in self.text[start : node.end]
        text = f" {emit.inline(new)}\n" if one_line else emit.after_key(new, key.column, self.style)
        head, _, body = text.partition("\n")
        if head and (space := _SPACE.match(self.text, start)):
            head = space[0] + head.lstrip(" ")
        beside, above = "", ""
        line = self.text.rfind("\n", 0, key.start) + 1
        margin = " " * (key.start - line - len(self.text[line : key.start].lstrip(" ")))
        for comment in comments_in(self.text, node, start, end):
            if "\n" not in self.text[start : comment.start()]:
                beside = comment[0]
            else:
                above += f"{margin}{comment[0].lstrip()}\n"
        self.patches += [(line, line, above), (start, end, f"{head}{beside}\n{body}")]

    def items(self, node: Node, old: list[Any], new: list[Any]) -> None:
        dashes = [dash_of(self.text, node, index) for index in range(len(old))]
        spans = [
            (at - column, self.line_end(part)) for (at, column), part in zip(dashes, node.parts, strict=True)
        ]
        old_keys, new_keys = [canonical(item) for item in old], [canonical(item) for item in new]
        if not self.keep_aliases:
            old_keys = [
                "" if holds_alias(part) else key for key, part in zip(old_keys, node.parts, strict=True)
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

    def item(self, value: Any, model: Node, dash: tuple[int, int]) -> str:
        flow = model.flow and "\\n" not in canonical(value)
        gap = model.start - dash[0] if "\n" not in self.text[dash[0] : model.start] else 2
        return emit.item(value, dash[1], self.style, flow=flow, gap=max(gap, 2))

    def starts_line(self, position: int) -> bool:
        return not self.text[self.text.rfind("\n", 0, position) + 1 : position].strip()

    def line_end(self, node: Node) -> int:
        return self.text.index("\n", node.end) + 1
