"""Files and folders that are private, and whole or absent."""

import os


def make_folder(folder: str) -> None:
    """Make a folder, and any that it lies in, so that only this user can enter them."""
    if not os.path.isdir(parent := os.path.dirname(folder)):
        make_folder(parent)
    os.makedirs(folder, 0o700, exist_ok=True)


def save(file: str, content: str | bytes, mode: int = 0o666, *, durable: bool = False) -> None:
    """Replace a file in one step, so that no reader sees half of it."""
    folder = os.path.dirname(file)
    draft = os.path.join(folder, f".{os.urandom(4).hex()}.draft")
    if not os.path.isdir(folder):
        os.makedirs(folder, exist_ok=True)
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as out:
            out.write(content.encode() if isinstance(content, str) else content)
        if durable:
            sync(draft)
        os.replace(draft, file)
        if durable:
            sync(folder)
    except OSError:
        if os.path.exists(draft):
            os.remove(draft)
        raise


def sync(path: str) -> None:
    """Have a file's content, or a folder's list of files, outlast a power cut."""
    import fcntl
    from contextlib import suppress

    handle = os.open(path, os.O_RDONLY)
    try:
        os.fsync(handle)
        # On macOS that leaves the data in the drive's cache. Some network drives can do no more.
        if hasattr(fcntl, "F_FULLFSYNC"):
            with suppress(OSError):
                fcntl.fcntl(handle, fcntl.F_FULLFSYNC)
    finally:
        os.close(handle)
