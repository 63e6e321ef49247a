"""OpenCode. One plugin brings the hooks, the rules and the MCP server, so no settings change."""

from agora.harnesses.wiring import Harness, plugin, skills

HARNESS = Harness(
    "opencode",
    programs=("opencode",),
    files=[plugin("opencode", ".opencode/plugins/agora.js", "bridge.js", "opencode.js"), *skills()],
    works="tools, messages in mid-turn, edit guard, re-prompt, waking, worktrees",
    limits=("`opencode run` ends without a re-prompt, and /new takes a new seat",),
)
