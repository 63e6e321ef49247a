"""Results and refusals as HTTP responses."""

import json
import math
from collections.abc import Sequence

from starlette.responses import Response

from agora.refusal import Refusal
from agora.square import wire
from agora.text import counted
from agora.web import statuses

WARNINGS = 3000  # bytes in the header; a proxy's buffer for all headers may be as small as 4 KiB


def answer(result: object, warnings: Sequence[str] = ()) -> Response:
    return _json(wire.plain(result), 200, {"Agora-Warnings": _header(warnings)} if warnings else {})


def refuse(refusal: Refusal) -> Response:
    status = statuses.status(refusal)
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    if refusal.retry_after is not None:
        headers["Retry-After"] = str(math.ceil(refusal.retry_after))
    return _json({"error": wire.error(refusal)}, status, headers)


def bad_request(fact: str) -> Refusal:
    return Refusal("bad_request", fact, "The hub's /openapi.json says what it takes.")


def _json(value: object, status: int, headers: dict[str, str]) -> Response:
    return Response(json.dumps(value), status, headers, "application/json")


def _header(warnings: Sequence[str]) -> str:
    kept: list[str] = []
    for warning in warnings:
        while len(json.dumps(warning)) > WARNINGS // 2:
            warning = warning[: len(warning) * 3 // 4] + "…"
        if len(json.dumps([*kept, warning])) > WARNINGS:
            kept.append(f"{counted(len(warnings) - len(kept), 'more warning')} did not fit.")
            break
        kept.append(warning)
    return json.dumps(kept)
