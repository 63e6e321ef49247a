"""An interactive session, in a tmux server of its own."""

import re
import shutil
import subprocess
import time
from uuid import uuid4


class Terminal:
    """Made by `Harness.open()`, and ended with the test.

    terminal.ask("Look around.", shell("ls"))  # returns when the session is idle again
    harness.model.script(say("Awake."))
    bo.post(...)
    terminal.wait_until_idle()  # fails unless something wakes the session
    """

    def __init__(self, harness, command, env):
        self.harness = harness
        self.env = env
        self.socket = f"tmux-{uuid4().hex[:8]}"
        # The screen stays after the program has ended, so that a failure can show it.
        keep = ["set-option", "-g", "remain-on-exit", "on", ";"]
        self.tmux(*keep, "new-session", "-d", "-x200", "-y50", "-c", harness.cwd, "env", *command)
        self.wait_for(harness.ready)

    @property
    def screen(self):
        return self.tmux("capture-pane", "-p", "-J")

    def ask(self, prompt, *steps):
        """Type a prompt, and wait until the turn is over."""
        model = self.harness.model
        before = len(model.requests)
        model.script(*steps)
        self.type(prompt)
        self.wait(lambda: len(model.requests) > before, "a request")
        self.wait_until_idle()

    def type(self, line):
        """Type a short line, such as /clear, and Enter."""
        # Pasted, since Codex takes an Enter right after fast typing for part of the text.
        self.tmux("set-buffer", "--", line, ";", "paste-buffer", "-p")
        self.wait_for(re.escape(line))
        time.sleep(0.2)  # Gemini takes an Enter right after a paste for part of it
        self.tmux("send-keys", "Enter")

    def wait_until_idle(self):
        """Wait until the script is used up and the screen has shown no work for half a second."""
        model = self.harness.model
        last_busy = time.monotonic()

        def idle():
            nonlocal last_busy
            if not model.finished or re.search(self.harness.busy, self.screen):
                last_busy = time.monotonic()
            return time.monotonic() - last_busy > 0.5

        self.wait(idle, "the end of the turn")

    def wait_for(self, pattern):
        self.wait(lambda: re.search(pattern, self.screen), repr(pattern))

    def clear(self):
        """Begin a new conversation in the same process."""
        earlier = self.harness.model.last.text
        self.type(self.harness.clear)

        def cleared():
            time.sleep(1)
            if still_there := earlier in self.screen:
                self.tmux("send-keys", "Enter")  # in Gemini, the first may only pick the suggestion
            return not still_there

        self.wait(cleared, "an empty conversation")
        self.wait_until_idle()

    def exit(self):
        """Leave as a person would, so that the session's last hooks run."""
        self.type("/exit")
        self.wait(lambda: "1" in self.tmux("display-message", "-p", "#{pane_dead}"), "the exit")

    def wait(self, condition, what):
        end = time.monotonic() + 90
        while not condition():
            assert time.monotonic() < end, f"Waited in vain for {what}:\n{self.screen}"
            time.sleep(0.05)
        self.harness.model.check()

    def tmux(self, *words):
        # The socket's path is relative, because a full one may be too long for a socket.
        command = [shutil.which("tmux"), "-f", "/dev/null", "-S", self.socket, *words]
        root = self.harness.machine.root
        return subprocess.check_output(command, cwd=root, env=self.env, encoding="utf-8")
