"""An ACP agent that follows a script. It loads only the standard library, so it can break any rule.

The script is a JSON file. It has `capabilities`, and for a method the list of its turns, of which
the last repeats. A turn is a list of steps, each an object with one key: see `do`. Every message
that the agent gets is added to the script's name with `.log`.
"""

import json
import os
import sys
import time

with open(sys.argv[1]) as file:
    script = json.load(file)
LOG = f"{sys.argv[1]}.log"
OPTIONS = ["allow_always", "allow_once", "reject_always", "reject_once"]
session = f"session-{os.getpid()}"


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def receive():
    if not (line := sys.stdin.readline()):
        sys.exit()
    with open(LOG, "a") as log:
        log.write(line)
    return json.loads(line)


def update(kind, /, **fields):
    fields["sessionUpdate"] = kind
    send(method="session/update", params={"sessionId": session, "update": fields})


def request(method, **params):
    send(id="asked", method=method, params={"sessionId": session, **params})
    while (answer := receive()).get("id") != "asked":
        pass
    return answer


def ask(options=OPTIONS, then="", **call):
    """Ask for permission, and run the shell command `then` if it is given."""
    offered = [{"optionId": kind, "name": kind, "kind": kind} for kind in options]
    call = {"toolCallId": os.urandom(4).hex(), **call}
    answer = request("session/request_permission", toolCall=call, options=offered)
    if answer.get("result", {}).get("outcome", {}).get("optionId", "").startswith("allow"):
        os.system(then)


def do(step):
    """Take one step, and give the response if it is one."""
    ((name, value),) = step.items()
    match name:
        case "say":
            update("agent_message_chunk", content={"type": "text", "text": value})
        case "update":
            update(value.pop("sessionUpdate"), **value)
        case "ask":
            ask(**value)
        case "request":
            request(**value)
        case "run":
            os.system(value)
        case "exit":
            sys.exit(value)
        case "sleep":
            time.sleep(value)
        case "await":
            while receive().get("method") != value:
                pass
        case "result" | "error":
            return step
    return None


while True:
    message = receive()
    if not ((method := message.get("method")) and "id" in message):
        continue
    session = message["params"].get("sessionId", session)
    with open(LOG) as log:
        earlier = sum(json.loads(line).get("method") == method for line in log) - 1
    turns = script.get(method, [[]])
    usual = {
        "initialize": {"protocolVersion": 1, "agentCapabilities": script["capabilities"]},
        "session/new": {"sessionId": session},
        "session/prompt": {"stopReason": "end_turn"},
    }
    responses = filter(None, map(do, turns[min(earlier, len(turns) - 1)]))
    send(id=message["id"], **next(responses, {"result": usual.get(method, {})}))
