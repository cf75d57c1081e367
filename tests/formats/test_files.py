"""Bytes become the same text however they were saved, and damage costs only the damaged character."""

import pytest

from evalsift.formats.documents import is_whole_json
from evalsift.formats.files import HEAD_BYTES, decode_text, read_ends, sniff

TEXT = "café – “done”\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_text_is_read_however_it_was_saved(tmp_path, encoding):
    assert decode_text(TEXT.encode(encoding)) == TEXT
    (tmp_path / "log").write_bytes((TEXT + "filler " * 5_000 + TEXT).encode(encoding))
    ends = read_ends(str(tmp_path / "log"), 500)
    assert ends.startswith(TEXT) and ends.endswith(TEXT) and len(ends) <= 500


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-32"])
@pytest.mark.parametrize("n_chars", [10_000, 100_000])
def test_a_long_document_has_the_same_head_however_it_was_saved(tmp_path, encoding, n_chars):
    document = '{"log": "' + "x" * n_chars + '"}'
    (tmp_path / "result.json").write_bytes(document.encode(encoding))
    head = sniff(str(tmp_path / "result.json"))
    assert head == document.encode()[:HEAD_BYTES] and is_whole_json(head)


@pytest.mark.parametrize(
    ("before", "after"),
    [(b"", "✓".encode()[:2]), (b"", b"\xff\x81"), (bytes(8), b""), (b"\x01\0\0\0\0\0\0\x14", b"")],
    ids=["cut off", "stray bytes", "emptied while open", "Docker's stream header"],
)
def test_a_damaged_log_keeps_the_rest_of_its_text(before, after):
    assert TEXT in decode_text(before + TEXT.encode() + after)
