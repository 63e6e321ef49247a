"""The least of an MCP server: its one tool, `shout`, answers in capitals."""

import json
import sys

SHOUT = {
    "name": "shout",
    "description": "Say it in capitals.",
    "inputSchema": {"type": "object", "properties": {"text": {"type": "string"}}},
}


def answer(method, params):
    match method:
        case "initialize":
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "agora", "version": "0"}}
            return {"result": about | {"protocolVersion": params["protocolVersion"]}}
        case "tools/list":
            return {"result": {"tools": [SHOUT]}}
        case "tools/call":
            return {
                "result": {
                    "content": [{"type": "text", "text": params["arguments"]["text"].upper()}]
                }
            }
    return {"error": {"code": -32601, "message": "Method not found"}}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            reply = answer(request["method"], request.get("params"))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | reply), flush=True)
