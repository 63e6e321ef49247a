"""`python -m agora.cli COMMAND` is `agora forum COMMAND`."""

import sys

from agora.cli import forum_modules

if __name__ == "__main__":
    forum_modules.run(sys.argv[1:])
