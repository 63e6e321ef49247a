"""Erase from this machine's Markdown copy what was retracted through another machine."""

import logging
import os
from functools import partial

from agora.record import markdown, packed
from agora.square.dispatcher import Dispatcher
from agora.square.talk import relay
from agora.system.files import save


def erase_retracted(dispatcher: Dispatcher, after: int) -> None:
    database = dispatcher.database
    if database.embedded:  # then every writer is on this machine, and has done it
        return
    for message in dispatcher.look(partial(relay.retracted, after=after)):
        file = markdown.path(database.folder, message.thread, message.seq)
        # The lock waits for a writer that has yet to write the copy.
        with database.explained(), database.locked():
            try:
                if os.path.exists(file):
                    save(file, markdown.render(message._asdict()))
                packed.erase(database.folder, message._asdict())
            except OSError as fault:
                logging.getLogger(__name__).warning("Cannot erase %s: %s", file, fault.strerror)
