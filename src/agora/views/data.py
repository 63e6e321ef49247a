"""Results as JSON."""

import json

from agora.square.wire import plain


def as_json(value: object) -> str:
    """Encode as ASCII JSON, so that it holds no control character for a terminal to act on."""
    return json.dumps(plain(value)).replace("\x7f", "\\u007f")
