"""`agora` in a real pseudo-terminal, with an emulator that tells what a person would see."""

import time

import pexpect
import pyte

from support import AGORA

ENTER, TAB, UP, CTRL_C, CTRL_D = "\r", "\t", "\x1b[A", "\x03", "\x04"


class Terminal:
    """Upper-case keywords are variables. The screen is tall, so that nothing scrolls away."""

    def __init__(self, machine, *words, columns=100, rows=200, **env):
        self.process = pexpect.spawn(
            AGORA,
            list(words),
            cwd=machine.repo,
            env=machine.env | {"TERM": "xterm-256color"} | env,
            dimensions=(rows, columns),
            encoding="utf-8",
        )
        self.process.delaybeforesend = None
        self.screen = pyte.Screen(columns, rows)
        self.screen.write_process_input = self.process.send  # answers "where is the cursor?"
        self.stream = pyte.Stream(self.screen)
        self.raw = ""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.close(force=True)

    @property
    def lines(self):
        return [line.rstrip() for line in self.screen.display]

    @property
    def text(self):
        return "\n".join(self.lines).rstrip()

    @property
    def line(self):
        """The line that the cursor is on."""
        return self.lines[self.screen.cursor.y]

    def style_of(self, text):
        """The first cell of the text, with its `fg` and `bold`."""
        row, line = next((row, line) for row, line in enumerate(self.lines) if text in line)
        return self.screen.buffer[row][line.index(text)]

    def colours(self):
        cells = [cell for row in self.screen.buffer.values() for cell in row.values()]
        return {colour for cell in cells for colour in (cell.fg, cell.bg)} - {"default"}

    def type(self, keys):
        self.process.send(keys)

    def paste(self, text):
        self.type("\x1b[200~" + text.replace("\n", "\r") + "\x1b[201~")

    def until(self, condition):
        """The limit only stops a hang."""
        end = time.monotonic() + 30
        while not (result := condition()):
            assert time.monotonic() < end, self.text
            assert self._read() or condition(), self.text
        return result

    def sees(self, text):
        self.until(lambda: text in self.text)

    def rests_on(self, line):
        self.until(lambda: self.line == line)

    def ends(self):
        """The exit code."""
        self.until(self.process.eof)
        assert "Traceback" not in self.raw, self.text
        return self.process.wait()

    def _read(self):
        try:
            output = self.process.read_nonblocking(65536, 0.02)
        except pexpect.TIMEOUT:
            return True
        except pexpect.EOF:
            return False
        self.raw += output
        self.stream.feed(output)
        return True


def shown(machine, *words, code=0, **options):
    """The terminal, after a command has run in it."""
    with Terminal(machine, *words, **options) as terminal:
        assert terminal.ends() == code, terminal.text
    return terminal
