"""Keeping a harness away from the network, and from the programs of whoever runs the tests."""

import shlex
import shutil
import socket
from contextlib import suppress

import psutil

from support import BIN, PROJECT, Machine

TOOLS = PROJECT / ".tools"

# Linked one by one, because the folders that hold them may hold a person's own harness too.
BASICS = """
    awk basename bash cat chmod cp cut date dirname env find git grep head id kill ln ls mkdir
    mktemp mv node nohup printenv ps readlink rm sed setsid sh sleep sort tail tee test touch tr
    true uname wc which xargs
"""


def outside_interfaces():
    return [name for _, name in socket.if_nameindex() if name != "lo"]


class SealedMachine(Machine):
    """PATH holds the basics, the project's Python, and the harnesses that the test asked for."""

    def __init__(self, root):
        super().__init__(root)
        self.bin = self.root / "bin"
        self.bin.mkdir()
        (self.root / "tmp").mkdir()
        for name in BASICS.split():
            self.install(name, shutil.which(name))
        path = f"{self.bin}:{BIN}"
        self.env |= {"PATH": path, "SHELL": str(self.bin / "bash"), "TMPDIR": f"{self.root}/tmp"}
        # A login shell takes the system's PATH from /etc/profile, and then reads this.
        self.write({".profile": f"export PATH={shlex.quote(path)}\n"}, cwd=self.home)

    def install(self, name, program):
        assert program, f"{name} is not installed"
        (self.bin / name).symlink_to(program)

    def running(self):
        """The processes of this test. Daemons leave their parent, but they keep their HOME."""
        return [
            process
            for process in psutil.process_iter(["environ"])
            if (process.info["environ"] or {}).get("HOME") == str(self.home)
        ]

    def close(self):
        while processes := self.running():
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        super().close()
