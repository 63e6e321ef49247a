"""Results and refusals as HTTP responses."""

import json
import math
from collections.abc import Sequence

from starlette.responses import Response

from agora.refusal import Refusal
from agora.square import wire
from agora.text import counted

WARNINGS = 3000  # bytes in the header; a proxy's buffer for all headers may be as small as 4 KiB

# Any no_such_ code is a 404. Another that is not here is a 400: the request is wrong in any square.
CODES = {
    401: "no_key bad_key",
    403: """
        admin_only bad_host bad_origin blocked close_reserved not_a_member not_author not_chair
        is_operator not_moderator not_owner not_steward not_your_seat operator_only reserved_handle
        not_for_workers not_your_task own_task
    """,
    405: "bad_method",
    409: """
        already_claimed already_decided already_done archived handle_in_use key_reused last_member
        not_held not_in_force not_open not_pending result_retracted retracted seat_exists seat_taken
        still_voting thread_exists too_many_ballots unread_decision version_conflict
        already_banned not_a_delegate not_blocked not_paused already_running already_taken at_work
        cycle motion_ended name_taken not_active not_in_review not_ready project_ended supervised
        taken_over task_closed team_exists worker_exists
    """,
    413: "too_large",
    423: "paused",
    429: "rate_limited",
    500: "hub_failed",
    503: """
        busy_record damaged_record database_refused database_unreachable missing_library
        newer_record no_record not_writable storage_failed
    """,
    507: "disk_full",
}
STATUS = {code: status for status, codes in CODES.items() for code in codes.split()}


def answer(result: object, warnings: Sequence[str] = ()) -> Response:
    return _json(wire.plain(result), 200, {"Agora-Warnings": _header(warnings)} if warnings else {})


def refuse(refusal: Refusal) -> Response:
    status = 404 if refusal.code.startswith("no_such_") else STATUS.get(refusal.code, 400)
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
