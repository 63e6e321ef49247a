"""Keep a thread's provenance true once outside agents have added turns to it."""

from agora.forum.folder import ROOMS
from agora.forum.thread_file import Thread

NO_MODEL = "No model spoke: the turns are stock sentences."
_OF_THE_RUN = "The run's own turns are stock sentences."
_ADDED = "Outside agents added turns later. Each says so, with the model that its agent names."


def up_to_date(thread: Thread) -> Thread:
    """Return the thread with a provenance that covers its outside turns. Twice changes nothing."""
    if thread.id in ROOMS or not any(turn.external for turn in thread.turns):
        return thread
    said = thread.provenance
    if isinstance(said, dict):
        said = said | {"later": _ADDED}
    elif _ADDED not in said:
        said = f"{said.replace(NO_MODEL, _OF_THE_RUN)} {_ADDED}".lstrip()
    return thread.model_copy(update={"provenance": said})
