"""Run any agent that speaks the Agent Client Protocol as a speaker.

Each `say` starts the agent, opens or resumes its session, prompts it, and ends it.
"""

import asyncio
import json
import logging
import time
from contextlib import suppress
from typing import Any, cast

import acp
from acp import schema as wire
from acp.connection import StreamEvent
from pydantic import ValidationError

from agora import __version__
from agora.harnesses.headless import MCP_SERVER, Output, ServiceError
from agora.speakers import answers, errors
from agora.speakers.backends import piped
from agora.speakers.backends.acp_permissions import objection
from agora.speakers.backends.processes import MAX_OUTPUT, Program, Setting
from agora.speakers.speaker import Cause, Failure, Reply, Schema, Usage, whole, with_schema
from agora.square.teams.specs import command_label
from agora.text import one_line, storable
from agora.views.fence import fence

GREETING = 90.0  # seconds for the answer to `initialize`
EXPLANATIONS = 5  # prompts in one run that say why something was refused
_GRACE = 1.0  # seconds to act on a cancellation
_POLL_INTERVAL = 0.05
_STATUSES = {-32000: 401, -32003: 402, -32004: 429}  # what its own codes mean, in those of HTTP
_STOPS: dict[str, tuple[Cause, str]] = {
    "max_tokens": ("cut_off", "It reached its limit of tokens."),
    "max_turn_requests": ("cut_off", "It reached its limit of requests for one turn."),
    "refusal": ("refused", "It refused to answer."),
    "cancelled": ("crashed", "It cancelled its own turn."),
}

# Or the SDK would print a traceback for each message that it does not know.
logging.getLogger("acp").addHandler(logging.NullHandler())


class AcpAgent(Program):
    """A speaker that is a shell command, which speaks the protocol on its stdin and stdout."""

    def __init__(self, setting: Setting, command: str) -> None:
        super().__init__(setting)
        self.command = command
        self.label = command_label(command, "acp")

    def say(self, role: str, prompt: str, schema: Schema, timeout: float) -> Reply:
        self._stopped, self.last = False, None
        talk = _Conversation(self.setting, self.session)
        try:
            stop = asyncio.run(self._run(talk, whole(role, prompt, schema), schema, timeout))
        except Failure as failure:
            if failure.cause == "crashed" and self.session:
                # The session may be what it fails on, and a prompt is complete without it.
                self.session, failure.retry_after = "", 0
            raise
        self.session = talk.session if talk.resumable else ""
        self.last = Output(0, talk.text, "")
        if not answers.fits(talk.text, schema):
            if stop in _STOPS:
                raise Failure(*_STOPS[stop], talk.usage)
            if "\n" not in talk.text.strip() and (
                limit := self.noticed(talk.text, usage=talk.usage)
            ):
                raise limit
        return Reply(talk.text, talk.usage, self.label)

    async def _run(self, talk: "_Conversation", asked: str, schema: Schema, timeout: float) -> str:
        """Hold the conversation with a new process, and give the reason why its turn stopped."""
        try:
            async with piped.started(self.command, self.setting) as child:
                return await self._watch(talk, child, asked, schema, timeout)
        except acp.RequestError as error:
            raise self._reported(error, talk.usage) from None
        except ValidationError as error:
            fault = one_line(f"{error.title}: {error.errors()[0]['msg']}")
            raise Failure("crashed", f"Its answer does not fit the protocol. {fault}.") from None
        except ConnectionError:
            self.last = Output(child.code, child.out.text(), child.err.text())
            raise self.crashed(self.last) from None

    async def _watch(
        self, talk: "_Conversation", child: piped.Child, asked: str, schema: Schema, timeout: float
    ) -> str:
        client = cast(acp.Client, talk)
        agent = acp.connect_to_agent(client, child.stdin, child.stdout, observers=[talk.count])
        turn, began = asyncio.create_task(talk.hold(agent, asked, schema)), time.monotonic()
        try:
            while not (await asyncio.wait([turn], timeout=_POLL_INTERVAL))[0]:
                if self._stopped or (waited := time.monotonic() - began) > timeout:
                    raise Failure("timeout", f"It was ended after {timeout:.4g} s.", talk.usage)
                if child.out.size + child.err.size > MAX_OUTPUT:
                    raise Failure("crashed", f"It printed more than {MAX_OUTPUT >> 20} MiB.")
                if waited > GREETING and not talk.greeted:
                    said = self.safe(child.err.text() or child.out.text())
                    fact = "It does not answer in the protocol, and may need a flag such as --acp."
                    raise Failure("crashed", f"{fact} {said}")
            return turn.result()
        finally:
            if not turn.done():
                await talk.cancel(agent, turn)
            turn.cancel()
            await asyncio.gather(turn, return_exceptions=True)
            await agent.close()

    def _reported(self, error: acp.RequestError, usage: Usage) -> Failure:
        """Classify an error of the protocol. Some agents give an HTTP status as its code."""
        said = f"{error} {json.dumps(error.data, ensure_ascii=False) if error.data else ''}"
        code = error.code if isinstance(error.code, int) else 0
        status = _STATUSES.get(code) or (code if 400 <= code < 600 else 0)
        advice = " Log in with the agent's own program first." if code == -32000 else ""
        return errors.failure(ServiceError(said, status), self.safe(said) + advice, usage)


class _Conversation:
    """Agora's side of the protocol. It offers the agent neither files nor a terminal."""

    def __init__(self, setting: Setting, session: str) -> None:
        self.setting = setting
        self.session = session
        self.greeted = self.resumable = False
        self.usage = Usage(1)
        self._prompting = False
        self._messages = [""]
        self._calls: dict[str, dict[str, Any]] = {}
        self._refused: list[str] = []

    @property
    def text(self) -> str:
        """Its last message."""
        return next(filter(str.strip, reversed(self._messages)), "")

    async def hold(self, agent: acp.Agent, asked: str, schema: Schema) -> str:
        await self._open(agent)
        for _ in range(1 + EXPLANATIONS):
            self._messages, self._refused, self._prompting = [""], [], True
            block = wire.TextContentBlock(type="text", text=storable(asked))
            done = await agent.prompt(self.session, [block])
            if not (self._refused and self._prompting) or answers.fits(self.text, schema):
                break
            # A refusal carries no reason, and some agents end their turn at one.
            refused = fence("\n".join(self._refused[-10:]))
            asked = with_schema(f"Agora refused this:\n{refused}\nGo on without it.", schema)
        return done.stop_reason

    async def cancel(self, agent: acp.Agent, turn: asyncio.Task[str]) -> None:
        if self._prompting:
            self._prompting = False
            with suppress(TimeoutError, ConnectionError):
                async with asyncio.timeout(_GRACE):
                    await agent.cancel(self.session)
                    await asyncio.wait([turn])

    async def _open(self, agent: acp.Agent) -> None:
        me = wire.Implementation(name="agora", version=__version__)
        hello = await agent.initialize(acp.PROTOCOL_VERSION, client_info=me)
        self.greeted = True
        if hello.protocol_version != acp.PROTOCOL_VERSION:
            versions = f"{hello.protocol_version} of the protocol, and Agora {acp.PROTOCOL_VERSION}"
            raise Failure("crashed", f"It speaks version {versions}.")
        can = hello.agent_capabilities or wire.AgentCapabilities()
        resumes = can.session_capabilities and can.session_capabilities.resume is not None
        self.resumable = bool(resumes or can.load_session)
        place: dict[str, Any] = {"cwd": self.setting.folder, "mcp_servers": self._servers()}
        if self.session and self.resumable:
            reopen = agent.resume_session if resumes else agent.load_session
            with suppress(acp.RequestError):  # it has lost the session
                await reopen(session_id=self.session, **place)
                return
        self.session = (await agent.new_session(**place)).session_id

    def _servers(self) -> list[wire.McpServerStdio]:
        """Give Agora's MCP server, with the seat's variables: an agent may not pass its own on."""
        if not self.setting.access.may_write:
            return []
        seat = {**self.setting.env, **self.setting.marks}
        env = [wire.EnvVariable(name=n, value=v) for n, v in seat.items() if n.startswith("AGORA_")]
        return [
            wire.McpServerStdio(name="agora", command=MCP_SERVER[0], args=MCP_SERVER[1:], env=env)
        ]

    def count(self, event: StreamEvent) -> None:
        """Add the tokens in the answer to a prompt, a field which the SDK's model leaves out."""
        with suppress(LookupError, TypeError, ValidationError):
            used = wire.Usage.model_validate(event.message["result"]["usage"])
            self.usage += Usage(0, used.input_tokens or 0, used.output_tokens or 0)

    async def session_update(self, session_id: str, update: object, **_: object) -> None:
        if isinstance(update, wire.ToolCallStart | wire.ToolCallProgress):
            self._note(update)
        if not (self._prompting and session_id == self.session):
            return  # a loaded session is replayed, and a subagent has one of its own
        if isinstance(update, wire.ToolCallStart | wire.UserMessageChunk):
            self._messages.append("")
        elif isinstance(update, wire.AgentMessageChunk):
            self._messages[-1] += getattr(update.content, "text", "")

    async def request_permission(
        self, tool_call: wire.ToolCallUpdate, options: list[wire.PermissionOption], **_: object
    ) -> wire.RequestPermissionResponse:
        """Allow or reject once. "Always" would be saved in the agent, and outlast the run."""
        call, offered = self._note(tool_call), {o.kind: o.option_id for o in options}
        why = await asyncio.to_thread(objection, call, self.setting)
        if not (why or "allow_once" in offered):
            why = "It cannot be allowed just once."
        if why:
            self._refused.append(line := f"{one_line(call.title or 'A tool')}: {why}")
            self.setting.printed(f"Agora refused {line}\n".encode(errors="replace"))
        chosen = offered.get("reject_once" if why else "allow_once")
        if chosen is None or not self._prompting:
            return wire.RequestPermissionResponse(outcome=wire.DeniedOutcome(outcome="cancelled"))
        outcome = wire.AllowedOutcome(outcome="selected", option_id=chosen)
        return wire.RequestPermissionResponse(outcome=outcome)

    def _note(
        self, update: wire.ToolCallUpdate | wire.ToolCallStart | wire.ToolCallProgress
    ) -> wire.ToolCallUpdate:
        """Give all that is known of a tool call, since each message holds only what is new."""
        known = self._calls.setdefault(update.tool_call_id, {"tool_call_id": update.tool_call_id})
        known |= {name: value for name, value in update if value and name != "session_update"}
        return wire.ToolCallUpdate.model_construct(**known)
