"""Parse a script's outline with tree-sitter-bash: when does each command run, and what does the exit code say of it?"""

from __future__ import annotations

import functools
import re
from enum import Enum
from typing import NamedTuple

import tree_sitter
import tree_sitter_bash
from tree_sitter import Node

from evalsift.activity.files.lexer import COMMAND, TEST

_MAX_OUTLINE_CHARS = 20_000
_MAX_NESTING = 40
_LETTER = re.compile(f"[{COMMAND}{TEST}]")
_BRANCHES = {"elif_clause", "else_clause", "do_group", "case_item"}


class Place(NamedTuple):
    """Where a command stands. `succeeds` and `fails`: whether the script's success, or failure, implies its own."""

    is_conditional: bool = False
    succeeds: bool = True
    fails: bool = True
    is_piped: bool = False

    def unsettled(self) -> Place:
        return Place(self.is_conditional, False, False, self.is_piped)


class Scope(Enum):
    """A `cd` ends with its subshell. After a branch that holds one, the directory is unknown."""

    ENTER = 0
    LEAVE_SUBSHELL = 1
    LEAVE_BRANCH = 2


Step = Scope | tuple[int, Place]
_IN_BRANCH = Place(True, False, False)


@functools.lru_cache(maxsize=4096)
def plan(outline: str) -> tuple[Step, ...] | None:
    """The commands of an outline, by index, in the order in which they run. None if it is not valid shell."""
    indexes = {match.start(): index for index, match in enumerate(_LETTER.finditer(outline))}
    if len(outline) <= _MAX_OUTLINE_CHARS:
        root = _parser().parse(outline.encode() + b"\n").root_node
        if not root.has_error:
            walk = _Walk(outline, indexes)
            walk.visit(root, Place(), 0)
            if sum(not isinstance(step, Scope) for step in walk.steps) == len(indexes):
                return tuple(walk.steps)
    return None


@functools.cache
def _parser() -> tree_sitter.Parser:
    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))


class _Walk:
    def __init__(self, outline: str, indexes: dict[int, int]) -> None:
        self.steps: list[Step] = []
        self._outline, self._indexes = outline, indexes

    def visit(self, node: Node, place: Place, depth: int) -> None:
        kind, depth = node.type, depth + 1
        if depth > _MAX_NESTING:
            return
        if kind in ("command", "file_redirect"):
            if (index := self._indexes.get(node.end_byte - 1)) is not None:
                self.steps.append((index, place))
        elif kind == "list":
            self._list(node, place, depth)
        elif kind == "pipeline":
            parts = node.named_children
            for index, part in enumerate(parts):
                own = place if index == len(parts) - 1 else place.unsettled()
                self._scoped([part], own._replace(is_piped=own.is_piped or index > 0), depth, Scope.LEAVE_SUBSHELL)
        elif kind == "redirected_statement" and (body := node.child_by_field_name("body")):
            for redirect in node.children_by_field_name("redirect"):
                self.visit(redirect, place._replace(fails=False), depth)
            self.visit(body, place, depth)
        elif kind == "subshell":
            self._scoped(node.children, place, depth, Scope.LEAVE_SUBSHELL)
        elif kind == "function_definition":
            self._scoped(node.children, _IN_BRANCH, depth, Scope.LEAVE_SUBSHELL)
        elif kind in _BRANCHES:
            self._scoped(node.children, _IN_BRANCH, depth, Scope.LEAVE_BRANCH)
        elif kind == "if_statement":
            children = node.children
            then = [child.type for child in children].index("then")
            self._sequence(children[:then], place.unsettled(), depth)
            self._scoped(children[then:], _IN_BRANCH, depth, Scope.LEAVE_BRANCH)
        else:
            is_plain = kind in ("program", "compound_statement")
            self._sequence(node.children, place if is_plain else place.unsettled(), depth)

    def _scoped(self, nodes: list[Node], place: Place, depth: int, ending: Scope) -> None:
        self.steps.append(Scope.ENTER)
        self._sequence(nodes, place, depth)
        self.steps.append(ending)

    def _sequence(self, nodes: list[Node], place: Place, depth: int) -> None:
        statements = [index for index, node in enumerate(nodes) if node.is_named]
        for index in statements:
            if index + 1 < len(nodes) and nodes[index + 1].type == "&":
                self._scoped([nodes[index]], place.unsettled(), depth, Scope.LEAVE_SUBSHELL)
            else:
                self.visit(nodes[index], place if index == statements[-1] else place.unsettled(), depth)

    def _list(self, node: Node, place: Place, depth: int) -> None:
        """`a && b || c`. It nests to the left, as deep as it is long, so it is unrolled first."""
        links: list[tuple[str, Node]] = []
        while node.type == "list":
            node, operator, right = node.children
            links.append((operator.type, right))
        links = [("", node), *reversed(links)]
        last_or = max((index for index, (operator, _) in enumerate(links) if operator == "||"), default=-1)
        is_guarded = place.is_conditional
        for index, (operator_name, part) in enumerate(links):
            succeeds, fails = place.succeeds and index > last_or, place.fails and index == len(links) - 1
            own = Place(is_guarded or operator_name == "||", succeeds, fails, place.is_piped and index == 0)
            if operator_name == "||":
                self._scoped([part], own, depth, Scope.LEAVE_BRANCH)
            else:
                self.visit(part, own, depth)
            is_guarded |= self._outline[part.end_byte - 1] == TEST
