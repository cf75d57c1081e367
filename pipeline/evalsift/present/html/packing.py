"""How data is put in the page. `scripts/data.js` unpacks each part when it is first needed."""

import base64
import zlib
from typing import Any

import msgspec


def packed(value: Any) -> bytes:
    """Compressed JSON in base64, which has no character that could end its `script` element."""
    return base64.b64encode(zlib.compress(msgspec.json.encode(value, enc_hook=str)))
