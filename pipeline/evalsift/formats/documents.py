"""Decode JSON, JSON Lines and YAML leniently and within limits. Every failure is an `UnreadableError`."""

import codecs
import functools
import io
import json
import re
import types
import typing
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any, BinaryIO, TypeVar, overload

import msgspec

from evalsift.errors import UnreadableError
from evalsift.formats import limits
from evalsift.formats.files import (
    GIT_LFS_REASON,
    GIT_LFS_START,
    HEAD_BYTES,
    check_size,
    decode_text,
    open_binary,
    read_bytes,
    sniff,
    wide_encoding,
)
from evalsift.formats.text import valid_unicode, with_texts

T = TypeVar("T")
Block = dict[int, dict[str, Any]]
"""Records that follow one another, by their numbers."""
BLOCK_BYTES = 2**18
_WHOLE_FILE_BYTES = 16 * 2**20
_KEY_OR_BRACKET = re.compile(rb'"([^"\\]*+(?:\\.[^"\\]*+|)*+)(?:"\s*(:)?|\\?\Z)|([\[{])|[\]}]')
BETWEEN_OBJECTS = re.compile(rb"(?<=\n\})\s*(?=\{)")
"""Of indented JSON, only an outermost object ends with a brace at the start of a line."""
_TOO_DEEP = f"nested too deeply (more than {limits.MAX_NESTING} levels)"


@overload
def load_json(path: str) -> Any: ...
@overload
def load_json(path: str, shape: type[T]) -> T: ...
def load_json(path: str, shape: Any = Any) -> Any:
    """The JSON file at `path`; see `decode_json`."""
    return decode_json(read_bytes(path), path, shape)


@overload
def decode_json(data: bytes, path: str) -> Any: ...
@overload
def decode_json(data: bytes, path: str, shape: type[T]) -> T: ...
def decode_json(data: bytes, path: str, shape: Any = Any) -> Any:
    """Decode `data` into `shape`, usually a struct whose fields all have defaults. `path` is for messages.

    NaN, byte-order marks, UTF-16 and lone surrogates are accepted. A field or list item of the wrong type is left
    out, so declare as `Any` a value whose loss should be reported, such as a reward.
    """
    try:
        try:
            return _decoder(shape).decode(data)
        except (msgspec.MsgspecError, UnicodeError):
            return _salvage(_parse_loosely(data, path), shape)
    except RecursionError:
        raise UnreadableError(path, _TOO_DEEP) from None
    except msgspec.ValidationError as error:
        raise UnreadableError(path, f"unexpected content: {error}") from None


def top_keys(head: bytes) -> Iterator[bytes]:
    """The keys of the outermost object in the start of a JSON document, which may be cut off anywhere."""
    depth = 0
    for token in _KEY_OR_BRACKET.finditer(head):
        if token[1] is None:
            depth += 1 if token[3] else -1
            if depth <= 0:
                return
        elif depth == 1 and token[2]:
            yield token[1]


def is_whole_json(head: bytes) -> bool:
    """Whether a file that starts so is sound, as far as that shows. One that is longer than its head is taken to be."""
    try:
        return len(head) >= HEAD_BYTES - len(codecs.BOM_UTF8) or decode_json(head, "") is not None
    except UnreadableError:
        return False


def json_lines(path: str, on_error: Callable[[UnreadableError], None], shape: Any = Any) -> Iterator[Any]:
    """The records of a JSON Lines file. Blank lines are skipped, and bad ones go to `on_error`."""
    return chain.from_iterable(_line_blocks(path, on_error, shape))


def _line_blocks(path: str, on_error: Callable[[UnreadableError], None], shape: Any = Any) -> Iterator[list[Any]]:
    """The blocks start at one line and double up to `BLOCK_BYTES`, so a caller that wants a few waits for few."""
    with open_binary(path) as file:
        lines: BinaryIO = file
        head = file.read(2**16)
        file.seek(0)
        if wide_encoding(head) or (b"\r" in head and b"\n" not in head):
            lines = io.BytesIO(decode_text(read_bytes(path)).replace("\r\n", "\n").replace("\r", "\n").encode())
        read_line = functools.partial(lines.readline, limits.MAX_DOCUMENT_BYTES + 1)
        decode = _decoder(shape).decode
        block: list[Any] = []
        n_read = block_end = 0
        for number, line in enumerate(iter(read_line, b""), start=1):
            if len(line) > limits.MAX_DOCUMENT_BYTES:
                yield block
                check_size(path, len(line), limits.MAX_DOCUMENT_BYTES)
            try:
                block.append(decode(line))
            except (msgspec.MsgspecError, UnicodeError, RecursionError):
                try:
                    if line.removeprefix(codecs.BOM_UTF8).strip(b" \t\r\n\x1a"):
                        block.append(decode_json(line, path, shape))
                except UnreadableError as error:
                    on_error(UnreadableError(path, f"line {number}: {error.reason}"))
            if (n_read := n_read + len(line)) > block_end:
                yield block
                block, block_end = [], n_read + min(n_read, BLOCK_BYTES)
        yield block


def load_appended(path: str) -> Any:
    """A JSON file, or a list of its objects if several indented ones were written one after another."""
    try:
        return load_json(path)
    except UnreadableError as error:
        pieces = BETWEEN_OBJECTS.split(read_bytes(path)) if "Extra data" in error.reason else []
        if len(pieces) < 2:
            raise
    return [decode_json(piece, path) for piece in pieces]


def json_records(path: str, complain: Callable[[str], None]) -> Iterator[tuple[int, dict[str, Any]]]:
    """The objects in a file of JSON Lines or in one array, numbered from 1."""
    return chain.from_iterable(block.items() for block in record_blocks(path, complain))


def record_blocks(path: str, complain: Callable[[str], None]) -> Iterator[Block]:
    """The same, as many at a time as are in memory together."""
    first_line = sniff(path).lstrip().split(b"\n", 1)[0].strip()
    if first_line.startswith(b"[") or first_line == b"{":
        document = load_appended(path)
        blocks = iter([document if isinstance(document, list) else [document]])
    else:
        blocks = _line_blocks(path, lambda error: complain(error.reason))
    n_before = 0
    for values in blocks:
        block = {}
        for number, record in enumerate(values, start=n_before + 1):
            if not isinstance(record, dict):
                complain(f"record {number} is not a JSON object")
            elif record:
                block[number] = record
        n_before += len(values)
        yield block


def all_json_lines(path: str, on_error: Callable[[UnreadableError], None], shape: Any) -> Iterator[Any]:
    """`json_lines` for a caller that wants every record. A small, sound file is decoded at once, in half the time."""
    try:
        return iter(_decoder(shape).decode_lines(read_bytes(path, min(_WHOLE_FILE_BYTES, limits.MAX_DOCUMENT_BYTES))))
    except (UnreadableError, msgspec.MsgspecError, UnicodeError, RecursionError):
        return json_lines(path, on_error, shape)


def load_yaml(path: str) -> Any:
    """The YAML file at `path`, as plain data."""
    import yaml

    text = decode_text(read_bytes(path, limits.MAX_YAML_BYTES))
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    try:
        # Every alias needs a star, and every level of nesting one of these marks.
        if "*" in text or sum(map(text.count, "[{-:?")) > limits.MAX_NESTING:
            _check_yaml_limits(yaml.parse(text, loader), path)
        return yaml.load(text, loader)
    except (yaml.YAMLError, ValueError) as error:
        raise UnreadableError(path, f"not valid YAML: {' '.join(str(error).split())}") from None


def _check_yaml_limits(events: Iterator[Any], path: str) -> None:
    """Measure nesting and alias expansion on the event stream, before anything is built."""
    n_nodes = n_from_aliases = 0
    anchor_sizes: dict[str | None, int] = {}
    open_collections: list[tuple[str | None, int]] = []
    for event in events:
        kind = type(event).__name__
        if kind == "AliasEvent":
            if any(anchor == event.anchor for anchor, _ in open_collections):
                raise UnreadableError(path, "a YAML alias refers to itself")
            n_nodes += anchor_sizes.get(event.anchor, 1)
            n_from_aliases += anchor_sizes.get(event.anchor, 1)
            if n_from_aliases > limits.MAX_YAML_ALIAS_NODES:
                raise UnreadableError(path, f"YAML aliases expand past {limits.MAX_YAML_ALIAS_NODES:,} nodes")
            continue
        if kind in ("MappingStartEvent", "SequenceStartEvent"):
            open_collections.append((event.anchor, n_nodes))
            if len(open_collections) > limits.MAX_NESTING:
                raise UnreadableError(path, _TOO_DEEP)
        elif kind in ("MappingEndEvent", "SequenceEndEvent"):
            anchor, n_before = open_collections.pop()
            anchor_sizes[anchor] = n_nodes - n_before
        n_nodes += 1


@functools.cache
def _decoder(shape: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(shape, strict=False)


def _parse_loosely(data: bytes, path: str) -> Any:
    try:
        return msgspec.json.decode(data)
    except (msgspec.MsgspecError, UnicodeError):
        text = decode_text(bytes(data)).rstrip(" \t\r\n\x00\x1a")
    if not text.strip():
        raise UnreadableError(path, "the file is empty")
    if text.startswith(GIT_LFS_START):
        raise UnreadableError(path, GIT_LFS_REASON)
    try:
        value = json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        is_cut_off = (error.pos >= len(text) - 5 and text[error.pos :] not in ("}", "]")) or error.msg.startswith(
            "Unterminated"
        )
        what = "cut off before the end of its JSON" if is_cut_off and text.lstrip()[0] in "{[" else "not valid JSON"
        raise UnreadableError(path, f"{what} ({error.msg}: line {error.lineno}, column {error.colno})") from None
    except ValueError as error:
        raise UnreadableError(path, f"not valid JSON ({error})") from None
    return with_texts(value, valid_unicode) if "\\ud" in text or "\\uD" in text else value


def _salvage(value: Any, shape: Any) -> Any:
    """Convert plain data to `shape`, leaving out the parts that do not fit. Raises if `value` itself does not."""
    if shape is Any:
        return value
    if shape is msgspec.Raw:
        return msgspec.Raw(msgspec.json.encode(value))
    is_union = typing.get_origin(shape) in (types.UnionType, typing.Union)
    for option in typing.get_args(shape) if is_union else (shape,):
        origin, arguments = typing.get_origin(option), typing.get_args(option)
        if isinstance(value, list) and origin is list:
            return list(_fitting((index, item, arguments[0]) for index, item in enumerate(value)).values())
        if isinstance(value, dict) and origin is dict:
            return _fitting((key, item, arguments[1]) for key, item in value.items())
        if isinstance(value, dict) and isinstance(option, type) and issubclass(option, msgspec.Struct):
            parts = ((f.name, value[f.encode_name], f.type) for f in _fields(option) if f.encode_name in value)
            try:
                return option(**_fitting(parts))
            except TypeError as error:
                raise msgspec.ValidationError(str(error)) from None
        if option is str and type(value) in (int, float) and not {int, float} & set(typing.get_args(shape)):
            return str(value)
    return msgspec.convert(value, shape, strict=False)


def _fitting(parts: Iterator[tuple[Any, Any, Any]]) -> dict[Any, Any]:
    kept = {}
    for key, value, shape in parts:
        try:
            kept[key] = _salvage(value, shape)
        except msgspec.ValidationError:
            continue
    return kept


_fields = functools.cache(msgspec.structs.fields)
