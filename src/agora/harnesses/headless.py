"""One headless turn of each harness: how to start it, and how to read its output."""

import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from agora.harnesses import launches
from agora.harnesses.launches import READ_ONLY as READ_ONLY
from agora.harnesses.launches import Access as Access
from agora.harnesses.launches import Start


class Output(NamedTuple):
    code: int
    stdout: str
    stderr: str


class Result(NamedTuple):
    """The tokens are this run's, and 0 if it tells none. `session` is for the next `start`."""

    text: str = ""
    session: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    model: str = ""
    error: str = ""


class Starter(Protocol):
    def __call__(self, prompt: str, session: str, model: str, access: Access = READ_ONLY) -> Start:
        """The session and the model may be empty."""


class Headless(NamedTuple):
    """`first` may run the program to learn of the user's settings, and gives leading arguments."""

    program: str
    start: Starter
    parse: Callable[[Output, str], Result]
    first: Callable[[Callable[[list[str]], Output]], list[str]] = lambda run: []


def result(harness: Headless, output: Output, session: str) -> Result:
    try:
        found = harness.parse(output, session)
        if found.error or not output.code:
            return found
    except (ValueError, LookupError, TypeError, AttributeError):
        pass
    said = output.stderr.strip() or output.stdout.strip()
    return Result(error=f"It exited with {output.code} and no result. {said}")


def _events(stdout: str) -> list[Any]:
    return [json.loads(line) for line in stdout.split("\n") if line.startswith("{")]


def _from_claude(output: Output, _: str) -> Result:
    found = json.loads(output.stdout)
    if isinstance(found, list):  # with `verbose` in its settings
        found = found[-1]
    usage, text = found["usage"], found.get("result", "")
    sent = sum(count for kind, count in usage.items() if kind.endswith("input_tokens"))
    models = found.get("modelUsage", {})
    model = max(models, key=lambda name: models[name]["outputTokens"], default="")
    error = str(text or found.get("errors") or found["subtype"]) if found["is_error"] else ""
    return Result(text, found["session_id"], sent, usage["output_tokens"], model, error)


def _codex_settings(run: Callable[[list[str]], Output]) -> list[str]:
    """MCP servers run outside its sandbox, and can only be turned off one by one."""
    off = []
    for server in json.loads(run(["mcp", "list", "--json"]).stdout):
        way = 'url="http://off.invalid"' if "url" in server["transport"] else 'command="true"'
        off.append(f"{json.dumps(server['name'], ensure_ascii=False)}={{{way},enabled=false}}")
    return ["-c", 'approval_policy="never"', "-c", f"mcp_servers={{{','.join(off)}}}"]


def _from_codex(output: Output, session: str) -> Result:
    """It reports a session's running total, so the total so far travels with the session's id."""
    events = _events(output.stdout)
    last = {event["type"]: event for event in events}
    if "turn.failed" in last:
        return Result(error=last["turn.failed"]["error"]["message"])
    items = [event["item"] for event in events if event["type"] == "item.completed"]
    texts = ["", *(item["text"] for item in items if item["type"] == "agent_message")]
    id, usage = last["thread.started"]["thread_id"], last["turn.completed"]["usage"]
    sent, got = usage["input_tokens"], usage["output_tokens"]
    before = [int(n) for n in session.split()[1:]] if session.startswith(f"{id} ") else [0, 0]
    return Result(texts[-1], f"{id} {sent} {got}", sent - before[0], got - before[1])


def _from_gemini(output: Output, _: str) -> Result:
    # An error comes last on stderr, after a stack trace.
    found = json.loads(output.stdout or "{" + f"\n{output.stderr}".rpartition("\n{")[2])
    if error := found.get("error"):
        return Result(error=f"{error['message']} ({error.get('code')})")
    tokens = {name: model["tokens"] for name, model in found["stats"]["models"].items()}
    sent = sum(count["prompt"] for count in tokens.values())
    got = sum(count["candidates"] + count["thoughts"] for count in tokens.values())
    model = max(tokens, key=lambda name: tokens[name]["candidates"], default="")
    return Result(found["response"], found["session_id"], sent, got, model)


def _from_opencode(output: Output, _: str) -> Result:
    events = _events(output.stdout)
    last = {event["type"]: event for event in events}
    if error := last.get("error"):
        return Result(error=error["error"].get("data", {}).get("message") or str(error["error"]))
    steps = [event["part"]["tokens"] for event in events if event["type"] == "step_finish"]
    sent = sum(step["input"] + sum(step["cache"].values()) for step in steps)
    got = sum(step["output"] + step["reasoning"] for step in steps)
    text = last["text"]["part"]["text"] if "text" in last else ""
    return Result(text, events[-1]["sessionID"], sent, got)


def _from_hermes(output: Output, _: str) -> Result:
    session = re.findall(r"^session_id: (\S+)", output.stderr, re.MULTILINE)[-1]
    said = f"{output.stderr.replace(f'session_id: {session}', '')} {output.stdout}"
    error = f"It exited with {output.code}. {said}" if output.code else ""
    return Result(output.stdout, session, error=error)


HEADLESS = {
    "claude": Headless("claude", launches.claude, _from_claude),
    "codex": Headless("codex", launches.codex, _from_codex, _codex_settings),
    "gemini-cli": Headless("gemini", launches.gemini, _from_gemini),
    "opencode": Headless("opencode", launches.opencode, _from_opencode),
    "hermes": Headless("hermes", launches.hermes, _from_hermes),
}
