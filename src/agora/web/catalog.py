"""Every screen and action. Their modules load on the first request, so a hub starts faster."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

SCREENS = {
    "/": "desk.show",
    "/threads": "threads.index",
    "/threads/{thread}": "threads.thread",
    "/threads/{thread}/file": "threads.attachment",
    "/files": "files.show",
    "/seats": "seats.show",
    "/projects": "projects.index",
    "/projects/{name}": "projects.show",
    "/projects/{name}/log": "projects.log",
    "/tasks/{number}": "tasks.show",
    "/workers": "workers.show",
    "/work": "work.show",
    "/work/terminal": "work.terminal",
    "/work/review": "review.show",
    "/work/lines": "diff.lines",
}
# Each is `POST /do/NAME`.
ACTIONS = {
    "answer": "desk.answer",
    "dismiss": "desk.dismiss",
    "remind": "desk.remind",
    "withdraw": "desk.withdraw",
    "vote": "desk.vote",
    "close-vote": "desk.close_vote",
    "object": "desk.object_to",
    "post": "threads.post",
    "create-thread": "threads.create_thread",
    "invite": "threads.invite_to_thread",
    "seen": "threads.seen",
    "verify": "threads.verify",
    "release": "files.release",
    "tell": "files.tell",
    "kick": "seats.kick",
    "ban": "seats.ban",
    "unban": "seats.unban",
    "pause": "seats.pause",
    "resume": "seats.resume",
    "start-project": "projects.start",
    "update-project": "projects.update",
    "approve-project": "projects.approve",
    "refuse-project": "projects.refuse",
    "resume-project": "projects.resume",
    "trigger-project": "projects.trigger",
    "stop-project": "projects.stop",
    "raise-motion": "projects.raise_motion",
    "close-motion": "projects.close_motion",
    "add-task": "tasks.add",
    "unblock-task": "tasks.unblock",
    "cancel-task": "tasks.cancel",
    "create-worker": "workers.create",
    "pin-worker": "workers.pin",
    "remove-worker": "workers.remove",
    "create-team": "workers.create_team",
    "remove-team": "workers.remove_team",
    "start-agent": "work.start",
    "resume-agent": "work.resume",
    "stop-agent": "work.stop",
    "land": "work.land",
    "undo-landing": "work.undo",
    "reject-landing": "work.reject",
    "dismiss-job": "work.dismiss",
    "accept-task": "work.accept",
    "send-back-task": "work.send_back",
    "comment": "review.comment",
    "remove-comment": "review.remove_comment",
    "send-comments": "review.send",
}
FRAME = "desk.frame"


def load(place: str) -> Callable[..., Any]:
    module, _, name = place.partition(".")
    function: Callable[..., Any] = getattr(import_module(f"agora.web.screens.{module}"), name)
    return function
