"""Recognising the file systems on which SQLite's write-ahead log is unsafe."""

import os

_NETWORK = ("nfs", "cifs", "smb", "9p", "drvfs", "afpfs", "webdav", "vboxsf", "fuse.sshfs")


def network_drive(folder: str) -> str | None:
    """Return the type of the folder's file system if it is a network drive, or else None."""
    try:
        import psutil
    except ImportError:  # in the one-file build
        return None
    folder = os.path.realpath(folder)
    holding = {
        mount.mountpoint: mount.fstype
        for mount in psutil.disk_partitions(all=True)
        if f"{folder}/".startswith(mount.mountpoint.rstrip("/") + "/")
    }
    kind = holding[max(holding, key=len)] if holding else ""
    return kind if kind.startswith(_NETWORK) else None
