"""Seats: who is here, and shutting one out or pausing them all."""

from agora.durations import spoken
from agora.square.authority import pausing
from agora.square.page.seating import seating
from agora.square.talk import moderation
from agora.web.request import Done, PageRequest, Screen


def show(request: PageRequest) -> Screen:
    seats, left_out = request.call(seating, all=bool(request.text("all")))
    # By name, so that no row moves from under the pointer as seats come and go.
    seats = sorted(seats, key=lambda seat: seat.presence.handle)
    return Screen("seats.html", {"seats": seats, "left_out": left_out})


def kick(request: PageRequest) -> Done:
    ttl = request.seconds("ttl")
    handle, reason = request.text("handle"), request.text("reason")
    block = request.call(
        moderation.kick, handle, reason, ttl=moderation.KICK if ttl is None else ttl
    )
    return Done(f"Kicked {block.handle} for {spoken((block.until or 0) - request.client.clock())}.")


def ban(request: PageRequest) -> Done:
    block = request.call(moderation.ban, request.text("handle"), request.text("reason"))
    return Done(f"Banned {block.handle}.")


def unban(request: PageRequest) -> Done:
    thread = request.text("thread") or None
    return Done(request.call(moderation.unban, request.text("handle"), thread=thread).body)


def pause(request: PageRequest) -> Done:
    request.call(pausing.pause, request.text("reason"))
    return Done("The square is paused.")


def resume(request: PageRequest) -> Done:
    return Done(request.call(pausing.resume).body)
