"""The script that draws the page's charts. Bundling it takes two seconds, so it is kept in the user's cache folder.

It is not kept in a store, which may have come from someone else and must not be able to put code in the page.
"""

import functools
import hashlib
import os
import subprocess
import sys
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import vl_convert

from evalsift.store import atomic

_BUNDLER = "import sys, vl_convert; sys.stdout.buffer.write(vl_convert.javascript_bundle().encode())"


@functools.cache
def script() -> str:
    """Vega, Vega-Lite and their embedder, as the content of a `script` element."""
    bundle = _kept()
    if not bundle:
        bundle = _bundled()
        with suppress(OSError, RuntimeError):  # no home, or one that is read-only
            _path().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            atomic.write_bytes(_path(), _seal(bundle) + b"\n" + bundle)
    return bundle.decode().replace("</script", r"<\/script")


def _path() -> Path:
    chosen = Path(os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or "")
    folder = chosen if chosen.is_absolute() else Path.home() / ".cache"
    return folder / "evalsift" / f"vega-{metadata.version('vl-convert-python')}.js"


def _kept() -> bytes | None:
    """The cached bundle, if it is whole and the user's own."""
    with suppress(OSError, RuntimeError), _path().open("rb") as file:
        is_own = not hasattr(os, "geteuid") or os.fstat(file.fileno()).st_uid == os.geteuid()
        seal, _, bundle = file.read().partition(b"\n")
        if is_own and seal == _seal(bundle):
            return bundle
    return None


def _seal(bundle: bytes) -> bytes:
    return f"// {hashlib.sha256(bundle).hexdigest()}".encode()


def _bundled() -> bytes:
    """The bundler holds the interpreter's lock throughout, so it gets a process of its own if it can."""
    with suppress(OSError, subprocess.CalledProcessError):
        command = [sys.executable or "", "-P", "-c", _BUNDLER]
        if bundle := subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True).stdout:
            return bundle
    return vl_convert.javascript_bundle().encode()  # type: ignore[call-arg]
