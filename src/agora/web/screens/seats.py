"""Seats: who is here, and shutting one out or pausing them all."""

from agora.square.authority import pausing
from agora.square.page.seating import seating
from agora.square.talk import moderation
from agora.web.request import Done, Screen, Visit


def show(visit: Visit) -> Screen:
    # By name, so that no row moves from under the pointer as seats come and go.
    seats = sorted(visit.call(seating), key=lambda seat: seat.presence.handle)
    return Screen("seats.html", {"seats": seats})


def kick(visit: Visit) -> Done:
    ttl = visit.seconds("ttl")
    handle, reason = visit.text("handle"), visit.text("reason")
    block = visit.call(moderation.kick, handle, reason, ttl=moderation.KICK if ttl is None else ttl)
    return Done(f"Kicked {block.handle}.")


def ban(visit: Visit) -> Done:
    block = visit.call(moderation.ban, visit.text("handle"), visit.text("reason"))
    return Done(f"Banned {block.handle}.")


def unban(visit: Visit) -> Done:
    thread = visit.text("thread") or None
    return Done(visit.call(moderation.unban, visit.text("handle"), thread=thread).body)


def pause(visit: Visit) -> Done:
    visit.call(pausing.pause, visit.text("reason"))
    return Done("The square is paused.")


def resume(visit: Visit) -> Done:
    return Done(visit.call(pausing.resume).body)
