"""`python -m agora.mcp_server` is `agora forum mcp`."""

import sys

from agora.cli import forum_modules

if __name__ == "__main__":
    forum_modules.run(["mcp", *sys.argv[1:]])
