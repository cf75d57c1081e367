"""List and fetch the objects under an address such as s3://bucket/runs. Nothing else here uses the network."""

import gzip
import hashlib
import os
import re
import shutil
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from evalsift.errors import EvalsiftError, UsageError
from evalsift.formats import packed

_ADDRESS = re.compile(r"([a-z][a-z0-9]+)://(.*)")
_SCHEMES = ("s3", "gs", "hf")
_AS_PATH = re.compile(rf"/({'|'.join(_SCHEMES)}):/(.*)")
_VERSION_KEYS = ("ETag", "etag", "generation", "blob_id", "xet_hash", "LastModified", "updated", "mtime", "uploaded_at")
_GZIP_START = b"\x1f\x8b"
_N_THREADS = 16


def is_address(text: str) -> bool:
    return _ADDRESS.match(text) is not None


def checked_address(address: str) -> str:
    scheme, _, rest = address.partition("://")
    if scheme not in _SCHEMES or not rest.strip("/"):
        raise UsageError(f"Cannot read {address}: an address starts with s3://, gs://, hf:// or file:// and a name.")
    return f"{scheme}://{rest.strip('/')}"


def as_path(address: str) -> str:
    """An absolute path that stands for an address, so that `os.path` can take it apart like any other."""
    match = _ADDRESS.match(address)
    return f"/{match[1]}:/{match[2]}" if match else address


def as_address(path: str) -> str:
    match = _AS_PATH.match(path)
    return f"{match[1]}://{match[2]}" if match else path


class _Object(NamedTuple):
    """An object as its provider lists it. `is_encoded` is true if that is with `Content-Encoding: gzip`."""

    size: int
    version: str
    name: str
    is_encoded: bool


@dataclass
class Bucket:
    """What an address held when it was listed. Its objects and folders are known by `as_path`."""

    address: str
    objects: dict[str, _Object] = field(default_factory=dict)
    folders: dict[str, tuple[set[str], set[str]]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    @classmethod
    def listed(cls, address: str) -> "Bucket":
        bucket, root = cls(address), as_path(address)
        system, prefix = bucket._connect()
        try:
            system.invalidate_cache()
            found = system.find(prefix, detail=True)
            if not found:  # `find` keeps a refusal to itself
                system.ls(prefix)
        except Exception as error:  # each provider's library has its own
            raise EvalsiftError(f"Cannot list {address}: {_cause(error)}.") from error
        if address.startswith("hf://"):
            prefix = prefix.removeprefix("models/")  # its listings leave out the default kind of repository
        for name, about in sorted(found.items(), key=lambda entry: len(entry[0])):
            path = os.path.normpath(root + name.removeprefix(prefix))  # a name may hold `//`
            # A listing by prefix also has `runs-old` where `runs` was asked for.
            is_below = f"{name}/".startswith(f"{prefix}/") and f"{path}/".startswith(f"{root}/")
            if is_below and about.get("type") == "file" and not name.endswith("/") and path not in bucket.objects:
                # With nothing to tell a change by, the object is read every time.
                version = next((str(about[key]) for key in _VERSION_KEYS if about.get(key)), os.urandom(8).hex())
                is_encoded = "gzip" in str(about.get("contentEncoding")).lower()
                bucket.objects[path] = _Object(int(about["size"]), version, name, is_encoded)
                bucket._add_to_folders(path, os.path.dirname(root) if path == root else root)
        for path in bucket.objects.keys() & bucket.folders.keys():  # some tools mark a folder with an empty object
            del bucket.objects[path]
            bucket.folders[os.path.dirname(path)][0].discard(os.path.basename(path))
        if not bucket.objects:
            raise EvalsiftError(f"Cannot list {address}: there is no object under that name.")
        return bucket

    def _add_to_folders(self, path: str, top: str) -> None:
        kind = 0
        while path != top:
            path, name = os.path.split(path)
            self.folders.setdefault(path, (set(), set()))[kind].add(name)
            kind = 1

    def fetch(self, path: str, folder: str) -> str:
        """The object as a file in `folder`, fetched unless it is there. Raises `OSError`."""
        listed = self.objects[path]
        local = os.path.join(folder, hashlib.blake2b(repr((path, listed)).encode(), digest_size=16).hexdigest())
        if path not in self.failures and not os.path.exists(local):
            system, _ = self._connect()
            partial = f"{local}.{os.urandom(4).hex()}"
            try:
                system.get_file(listed.name, partial)
                if (n_bytes := os.path.getsize(partial)) != listed.size and not listed.is_encoded:
                    raise OSError(f"{n_bytes:,} bytes came, where {listed.size:,} were listed")
                _pack_as_named(partial, listed)
                os.replace(partial, local)
            except Exception as error:
                self.failures[path] = f"could not be fetched: {_cause(error)}. The next ingest tries again"
        if path in self.failures:
            raise OSError(self.failures[path])
        return local

    def fetch_all(self, paths: Iterable[str], folder: str) -> None:
        """Fetch several at once. Those that fail are in `failures`."""
        with ThreadPoolExecutor(_N_THREADS) as threads:
            for path in set(paths):
                threads.submit(self.fetch, path, folder)

    def _connect(self) -> tuple[Any, str]:
        try:
            from fsspec.core import url_to_fs

            system, prefix = url_to_fs(self.address)
        except ImportError as error:
            raise UsageError(
                f'{self.address} needs an extra. In a clone of evalsift: pip install ".[remote]"'
            ) from error
        except Exception as error:
            raise EvalsiftError(f"Cannot reach {self.address}: {_cause(error)}.") from error
        return system, prefix.rstrip("/")


def _pack_as_named(local: str, listed: _Object) -> None:
    """An object with `Content-Encoding: gzip` comes unpacked from Google and packed from S3, whatever its name."""
    with open(local, "rb") as content:
        is_packed, is_named_so = content.read(2) == _GZIP_START, listed.name.endswith((".gz", ".tgz"))
        if is_packed == is_named_so or not (is_packed or listed.is_encoded):
            return
        with open(f"{local}.new", "wb") as target:
            if is_packed:
                packed.decompress(local, ".gz", target)
            else:
                content.seek(0)
                with gzip.open(target, "wb", 1) as packing:
                    shutil.copyfileobj(content, packing)
    os.replace(f"{local}.new", local)


def _cause(error: Exception) -> str:
    text = " ".join(str(error).split()).rstrip(".") or type(error).__name__
    if isinstance(error, FileNotFoundError):
        return f"it does not exist ({text})"
    return f"access was refused; check your credentials ({text})" if isinstance(error, PermissionError) else text
