"""One answer, a `Say` or a `Call`, as the event stream of each model API."""

import json
from uuid import uuid4

from .steps import Say

LIMIT_HEADERS = {"Content-Type": "application/json", "x-should-retry": "false"}


def anthropic(answer):
    if isinstance(answer, Say):
        block = {"type": "text", "text": ""}
        delta = {"type": "text_delta", "text": answer.text}
        reason = "end_turn"
    else:
        block = {"type": "tool_use", "id": fresh("toolu"), "name": answer.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(answer.arguments)}
        reason = "tool_use"
    usage = {"input_tokens": 10, "output_tokens": 5}
    message = {"id": fresh("msg"), "role": "assistant", "model": "m", "content": [], "usage": usage}
    return named(
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    )


def responses(answer):
    if isinstance(answer, Say):
        content = [{"type": "output_text", "text": answer.text}]
        item = {"type": "message", "id": fresh("msg"), "role": "assistant", "content": content}
    else:
        item = {"call_id": fresh("call"), "name": answer.name, "namespace": answer.namespace}
        if isinstance(answer.arguments, str):
            item |= {"type": "custom_tool_call", "input": answer.arguments}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(answer.arguments)}
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    response = {"id": fresh("resp"), "usage": usage}
    return named(
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response},
    )


def gemini(answer):
    if isinstance(answer, Say):
        part = {"text": answer.text}
    else:
        part = {"functionCall": {"name": answer.name, "args": answer.arguments}}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": 10, "candidatesTokenCount": 5, "totalTokenCount": 15}
    return unnamed({"candidates": [candidate], "usageMetadata": usage})


def chat(answer):
    if isinstance(answer, Say):
        delta, reason = {"content": answer.text}, "stop"
    else:
        function = {"name": answer.name, "arguments": json.dumps(answer.arguments)}
        calls = [{"index": 0, "id": fresh("call"), "type": "function", "function": function}]
        delta, reason = {"tool_calls": calls}, "tool_calls"
    chunk = {"id": fresh("chat"), "object": "chat.completion.chunk", "model": "m"}
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
    stream = unnamed(
        chunk | {"choices": [{"index": 0, "delta": {"role": "assistant"} | delta}]},
        chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage},
    )
    return stream + "data: [DONE]\n\n"


# By the end of the request's path.
FORMATS = {
    "/messages": anthropic,
    "/responses": responses,
    ":streamGenerateContent": gemini,
    "/chat/completions": chat,
}


def is_aside(body):
    """Whether a request is outside the turn: for a title, say, or to compact the conversation."""
    items = [item.get("type") for item in body.get("input", [])]
    has_tools = body.get("tools") or "additional_tools" in items
    wants_json = "format" in body.get("text", {})
    # Claude Code and Codex go on offering their tools while they compact.
    recent = json.dumps([body.get("messages", [])[-2:], body.get("input", [])[-1:]])
    compacts = "Respond with TEXT ONLY" in recent or "CHECKPOINT COMPACTION" in recent
    return not has_tools or wants_json or compacts


def fresh(prefix):
    return f"{prefix}_{uuid4().hex}"


def named(*events):
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


def unnamed(*events):
    return "".join(f"data: {json.dumps(event)}\n\n" for event in events)
