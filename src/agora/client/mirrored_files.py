"""Exporting a thread's files to the folder beside its page."""

import os
from contextlib import suppress
from hashlib import file_digest

from agora.client.base import Client
from agora.refusal import Refusal
from agora.square.state.files import File, files, get_file
from agora.system.files import save

# A file's bytes can carry no mark, so this list of hashes tells the mirror's files from a user's.
# No file's name begins with a dot.
LIST = ".agora-mirror"


class Folder:
    """The folder for one thread's exported files.

    The constructor writes nothing, and refuses if writing would replace a user's file.
    """

    def __init__(self, client: Client, out: str, thread: str) -> None:
        self.client = client
        self.path = os.path.join(out, f"{thread}.files")  # a page's name ends in .md
        self.files = client.call(files, thread)
        self.earlier: set[str] = set()
        if not self.files:
            return
        if os.path.islink(self.path) or os.path.isfile(self.path):
            raise _in_the_way(self.path)
        with suppress(FileNotFoundError), open(self._place(LIST), "rb") as lines:
            self.earlier = {line.decode(errors="replace") for line in lines}
        for file in self.files:
            if not file.retracted and os.path.lexists(self._place(file.name)):
                self._require_ours(file)

    def write(self) -> list[str]:
        """Write the files and remove the retracted ones. Returns the paths that changed."""
        changed = []
        for file in self.files:
            place = self._place(file.name)
            if not file.retracted:
                whole = self.client.call(get_file, file.thread, file.name, version=file.version)
                save(place, whole.content)
                changed.append(place)
            elif self._found(file) in self.earlier:
                os.remove(place)
                changed.append(place)
        if self.files:
            lines = [_line(file.sha256, file) for file in self.files if not file.retracted]
            save(self._place(LIST), "".join(lines))
        return changed

    def _require_ours(self, file: File) -> None:
        if self._found(file) not in {*self.earlier, _line(file.sha256, file)}:
            raise _in_the_way(self._place(file.name))

    def _found(self, file: File) -> str | None:
        """Hash the file on disk into a line of the list, or return None if it is no plain file."""
        place = self._place(file.name)
        if os.path.islink(place) or not os.path.isfile(place):
            return None
        with open(place, "rb") as content:
            return _line(file_digest(content, "sha256").hexdigest(), file)

    def _place(self, name: str) -> str:
        return os.path.join(self.path, name)


def _line(sha256: str, file: File) -> str:
    return f"{sha256}  {file.name}\n"


def _in_the_way(path: str) -> Refusal:
    return Refusal(
        "bad_file",
        f"{path} exists, and is not as an earlier mirror left it.",
        "Move it away, or name another folder.",
    )
