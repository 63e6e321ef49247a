"""The HTTP status of each refusal, for the page and the hub."""

from agora.refusal import Refusal

# Any no_such_ code is a 404. Another that is not here is a 400: the request is wrong in any square.
CODES = {
    401: "no_key bad_key no_login",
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
        landing_ended moved taken_over task_closed team_exists worker_exists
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
_STATUS = {code: status for status, codes in CODES.items() for code in codes.split()}


def status(refusal: Refusal) -> int:
    return 404 if refusal.code.startswith("no_such_") else _STATUS.get(refusal.code, 400)
