"""Results as JSON."""

import json

from agora.square.wire import plain


def as_json(value: object) -> str:
    """ASCII only, so that it holds no control character that a terminal would act on."""
    return json.dumps(plain(value)).replace("\x7f", "\\u007f")
