"""The sizes past which a file is refused. They lie well above real use, and environment variables move them."""

import os

from evalsift.errors import UsageError


def _from_environment(name: str, default: int) -> int:
    value = os.environ.get(name)
    if value is None:
        return default
    if not value.isdecimal():
        raise UsageError(f"{name} must be a whole number, not {value!r}.")
    return int(value)


MAX_DOCUMENT_BYTES = _from_environment("EVALSIFT_MAX_DOCUMENT_BYTES", 8 * 2**30)
"""One JSON document, line or archive member, unpacked. It is held in memory whole."""
MAX_ARCHIVE_BYTES = _from_environment("EVALSIFT_MAX_ARCHIVE_BYTES", 2**40)
"""All the members of one archive, unpacked."""
MAX_OVERPACKED_BYTES = _from_environment("EVALSIFT_MAX_OVERPACKED_BYTES", 512 * 2**20)
"""What one archive may unpack from members that expand over 500-fold (deflate) or 5,000-fold (Zstandard)."""
MAX_YAML_BYTES = _from_environment("EVALSIFT_MAX_YAML_BYTES", 64 * 2**20)
MAX_YAML_ALIAS_NODES = 1_000_000
"""The nodes that the aliases of one YAML file may add when they are expanded."""
MAX_NESTING = 200
"""Levels of JSON or YAML that are always read. Deeper JSON is refused where Python's recursion limit is reached."""
MAX_FOLDER_DEPTH = 100
