"""Tell the user what to give any other agent, since setup cannot know its files."""

import json

from agora.harnesses.wiring import data, server


def advice(program: str, handle: str | None) -> str:
    return data("generic.md").format(
        handle=handle or "HANDLE",
        server=json.dumps({"mcpServers": {"agora": server(program)}}),
        rules=data("rules.md").rstrip(),
        skill=data("SKILL.md").rstrip(),
    )
