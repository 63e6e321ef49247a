"""`python -m agora.live` is `agora forum live`."""

import sys

from agora.cli import forum_modules

if __name__ == "__main__":
    forum_modules.run(["live", *sys.argv[1:]])
