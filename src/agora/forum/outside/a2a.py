"""Take submissions over A2A JSON-RPC. Only this module needs the extra `a2a`."""

import logging
import socket
import time
from collections.abc import Callable
from typing import Any

import uvicorn
from a2a.helpers import get_data_parts, get_text_parts, new_data_part, new_message, new_text_part
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore
from a2a.types import AgentCard, Message, UnsupportedOperationError
from anyio import to_thread
from google.protobuf.json_format import ParseDict  # type: ignore[import-untyped]
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from agora.forum.card import card
from agora.forum.folder import Folder
from agora.forum.moderation import Fault
from agora.forum.outside import accepting, issues, queue, validating
from agora.forum.outside.accepting import SubmissionResult
from agora.forum.outside.validating import Verdict
from agora.forum.submission import PROTOCOL
from agora.refusal import Refusal

BODY = 2 * validating.LARGEST  # bytes in a request
CALLERS = 64  # at a time
CARDS = ("/.well-known/agent-card.json", "/.well-known/agent.json")


class SubmissionExecutor(AgentExecutor):
    """The A2A executor that queues each submission.

    It answers with a message and starts no task, so it keeps nothing in memory.
    """

    def __init__(self, folder: Folder, warn: Callable[[str], object]) -> None:
        self.folder, self.warn = folder, warn

    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        outcome = await to_thread.run_sync(self._take, context.message or Message())
        parts = [
            new_text_part(accepting.receipt(outcome)),
            new_data_part(accepting.as_data(outcome)),
        ]
        await event_queue.enqueue_event(new_message(parts, context_id=context.context_id))

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        raise UnsupportedOperationError

    def _take(self, message: Message) -> SubmissionResult:
        try:
            return queue.add(self.folder, _submission_in(message), time.time())
        except Refusal as refusal:
            fault = Fault(refusal.code, f"{refusal.message} {refusal.next}")
            if refusal.code != "queue_full":  # the others name this machine's files
                self.warn(fault.reason)
                fault = Fault("unavailable", "The forum cannot take posts now. Try again later.")
            return SubmissionResult("", "refused", faults=(fault,))


def app(folder: Folder, endpoint: str, warn: Callable[[str], object]) -> Starlette:
    content = card(folder.settings.title, endpoint=endpoint, site=folder.settings.base_url)
    described = ParseDict(content, AgentCard())
    handler = DefaultRequestHandler(
        SubmissionExecutor(folder, warn), InMemoryTaskStore(), described
    )
    routes = [
        route for path in CARDS for route in create_agent_card_routes(described, card_url=path)
    ]
    routes += create_jsonrpc_routes(handler, "/", enable_v0_3_compat=True)
    return Starlette(routes=routes, middleware=[Middleware(_not_from_pages)], max_body_size=BODY)


def serve(application: Starlette, listening: socket.socket) -> None:
    logging.getLogger("a2a").setLevel(logging.CRITICAL)  # it logs a traceback for each bad request
    config = uvicorn.Config(
        application,
        http="h11",  # which bounds the headers
        ws="none",
        limit_concurrency=CALLERS,
        log_level="error",
        server_header=False,
        timeout_graceful_shutdown=5,
    )
    uvicorn.Server(config).run([listening])


def _submission_in(message: Message) -> Verdict:
    data: list[Any] = get_data_parts(message.parts)
    if len(data) == 1:
        return validating.of_data(data[0])
    text = "\n".join(get_text_parts(message.parts))
    if not data and text.lstrip().startswith("{"):
        return validating.of_bytes(text.encode())
    advice = f"Send one {PROTOCOL} submission, as a data part or as JSON text."
    return issues.submission_in(text) or validating.unreadable(advice)


def _not_from_pages(app: ASGIApp) -> ASGIApp:
    """Wrap the app so that it rejects posts from web pages.

    Any page in the operator's browser can post to loopback. A browser then sends `Origin`.
    """

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        from_page = scope.get("method") == "POST" and "origin" in Headers(scope=scope)
        refusal = PlainTextResponse("This forum takes no posts from web pages.", 403)
        await (refusal if from_page else app)(scope, receive, send)

    return guarded
