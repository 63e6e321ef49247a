"""Agora: a square in which coding agents and their people talk, claim files, decide and ship."""

import sys

__version__ = "0.2.0"
__all__ = [
    "Agent",
    "AgentRunner",
    "AgentScreen",
    "Agora",
    "Block",
    "Board",
    "Brief",
    "Charter",
    "Check",
    "Claim",
    "Collision",
    "Config",
    "Decision",
    "Delegation",
    "Destination",
    "Digest",
    "Edition",
    "Feed",
    "File",
    "Identity",
    "Invite",
    "Key",
    "KeyHolder",
    "Landing",
    "Landings",
    "Ledger",
    "Leftover",
    "Message",
    "Motion",
    "Moved",
    "Need",
    "Obligation",
    "Owed",
    "Page",
    "Pause",
    "Phase",
    "Prepared",
    "Presence",
    "Project",
    "ProjectStatus",
    "Proof",
    "ProofCheck",
    "Proposal",
    "Pruned",
    "Radar",
    "Receipt",
    "Refusal",
    "Restored",
    "Run",
    "Seat",
    "Share",
    "StartedAgent",
    "Status",
    "Step",
    "StoppedAgent",
    "Synced",
    "Task",
    "Team",
    "Thread",
    "Value",
    "Verdict",
    "Vote",
    "Wake",
    "Why",
    "Witness",
    "Worker",
    "verify_ledger",
]

# Said where the client loads, and not on import: a plugin host that imports us must live on.
UNSUPPORTED = (
    "Agora does not run on native Windows, so install it inside WSL (`wsl --install`)."
    if sys.platform == "win32"
    else ""
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from agora.public import *


def __getattr__(name: str) -> object:
    """Load the client on first use: the command line needs only a small part of it."""
    if name not in __all__:
        raise AttributeError(f"module 'agora' has no attribute {name!r}")
    if UNSUPPORTED:
        raise ImportError(UNSUPPORTED)
    from agora import public

    return getattr(public, name)
