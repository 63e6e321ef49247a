"""Wait, while a session is idle, for a reason to wake it."""

import os

from agora.client.listening import listen
from agora.client.waiting import reach, until
from agora.harnesses.harness import IDLE
from agora.harnesses.hooks.hook import Hook
from agora.square.sessions import joining
from agora.views.presence import wake_line

WOKEN = 2
JOIN_TIMEOUT = 10  # seconds to wait for the hook that joins, which starts beside this one


def idle(hook: Hook) -> int:
    client, harness = hook.client, os.getppid()
    hook.watchdog.cancel()

    def whoami() -> joining.Identity:
        return client.call(joining.whoami, recent=True)

    reach(client, lambda: os.getppid() != harness or whoami(), IDLE)
    if not until(client, lambda: whoami().handle, JOIN_TIMEOUT, 0.2):
        return 0
    if hook.harness.listen(client, hook.id):
        return 0
    woken = listen(
        client,
        lambda wake: hook.streams.note(wake_line(wake)),
        once=True,
        max_wait=IDLE,
        when_idle=True,
        wanted=lambda: os.getppid() == harness,  # a harness that is killed ends no waiter
    )
    return WOKEN if woken else 0
