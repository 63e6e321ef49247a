"""Tell the user what to give any other agent, since setup cannot know its files."""

import json

from agora.harnesses.wiring import SKILLS, TEAM_SKILLS, data, server


def advice(program: str, handle: str | None) -> str:
    return data("generic.md").format(
        handle=handle or "HANDLE",
        server=json.dumps({"mcpServers": {"agora": server(program)}}),
        rules=data("rules.md").rstrip(),
        skills="\n".join(data(SKILLS[name]) for name in SKILLS if name not in TEAM_SKILLS).rstrip(),
    )
