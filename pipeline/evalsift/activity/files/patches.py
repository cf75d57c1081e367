"""The files that a patch names."""

import re

_ENVELOPE = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+?)\r?$(?:\n\*\*\* Move to: (.+?)\r?$)?", re.MULTILINE)
_UNIFIED = re.compile(r"^--- ([^\t\r\n]+)(?:\t.*)?\r?\n\+\+\+ ([^\t\r\n]+)(?:\t.*)?\r?\n@@", re.MULTILINE)


def changes(patch: str, n_stripped: int | None = 1) -> list[tuple[str, str]]:
    """The kind and path of each change in an `apply_patch` envelope or a unified diff.

    `n_stripped` is the `-p` of `patch`: the leading components to drop from a diff's paths, or None for all.
    """
    found = []
    for verb, path, new_path in _ENVELOPE.findall(patch):
        found.append(("delete" if verb == "Delete" or new_path else "write", path))
        if new_path:
            found.append(("write", new_path))
    for old, new in () if found else _UNIFIED.findall(patch):
        kind, path = ("delete", old) if new == "/dev/null" else ("write", new)
        found.append((kind, path.split("/", -1 if n_stripped is None else n_stripped)[-1]))
    return found
