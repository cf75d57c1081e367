"""Which figures and tables an export was asked for, and the options that each has of its own."""

import json
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from evalsift.errors import UsageError
from evalsift.present.declarations import entries
from evalsift.present.scope import Scope
from evalsift.wording import suggest

Named = dict[str, dict[str, Any]]
Wanted = str | Sequence[str] | Mapping[str, Mapping[str, Any]] | None
"""Names, each perhaps followed by options as in `blame top=5 order=lost`; or a mapping from names to options."""
_ALL = "all"


def parsed(given: Wanted, kind: str, known: Collection[str]) -> Named:
    named: Named = {}
    for entry in [given] if isinstance(given, str) else given or []:
        try:
            words = shlex.split(entry)
            pairs = (word.split("=", 1) for word in words if "=" in word)
            own = {key.replace("-", "_"): json.loads(text) if text[:1] in ("[", "{") else text for key, text in pairs}
        except ValueError as error:
            raise UsageError(f"Cannot read --{kind} {entry!r}: {error}. Write it as in 'blame top=5'.") from None
        for name in ",".join(word for word in words if "=" not in word).replace("_", "-").split(","):
            if name and name != _ALL and name not in known:
                raise UsageError(f"There is no {kind} {name!r}.{suggest(name, known)} Use {', '.join(known)}.")
            named |= {name: {**given[entry]} if isinstance(given, Mapping) else own} if name else {}
    return named


def items(scope: Scope, named: dict[str, Named]) -> Iterator[tuple[str, str, dict[str, Any], bool]]:
    """The kind, name and own options of each, and whether it was named. One that was not may lack its data."""
    outline = [entry for section in entries(scope.summary).values() for entry in section if entry.is_in_paper]
    for kind, own in named.items():
        is_whole = _ALL in own or not any(named.values())
        usual = [entry.name for entry in outline if is_whole and (entry.kind == "table") == (kind == "table")]
        for name in dict.fromkeys([*usual, *(name for name in own if name != _ALL)]):
            yield kind, name, own.get(_ALL, {}) | own.get(name, {}), name in own


def command(scope: Scope, named: dict[str, Named], given: dict[str, Any]) -> str:
    """The command that makes the same export again."""
    pairs = [("policy", scope.policy), ("weight", scope.weight), ("by", ",".join(scope.by)), ("where", scope.where)]
    for key, value in given.items():
        if isinstance(value, Mapping):
            pairs += [(key, f"{name}={colour}") for name, colour in value.items()]
        elif key == "domain" and not isinstance(value, str):
            pairs.append((key, ",".join(map(str, value))))
        elif key != "note":
            pairs += [(key, each) for each in (value if isinstance(value, list | tuple) else [value])]
    for kind, each in named.items():
        for name, own in each.items():
            options = (f"{key}={value if isinstance(value, str) else json.dumps(value)}" for key, value in own.items())
            pairs.append((kind, shlex.join([name, *options])))
    words = [word for key, value in pairs if value is not None for word in (f"--{key.replace('_', '-')}", str(value))]
    words += ["--note" if given["note"] else "--no-note"] if "note" in given else []
    return shlex.join(["evalsift", "export", "paper", "--out", "DIR", *words])
