"""Who sent a request. Its key alone decides the seat; the rest only says where that seat is."""

from functools import lru_cache
from urllib.parse import unquote

from starlette.datastructures import Headers

from agora.hub import schemas
from agora.refusal import Refusal
from agora.square import limits, names, wire
from agora.square.authority import keys
from agora.square.call import Caller
from agora.text import one_line

PLACE_SIZE = 8192  # characters


def caller(headers: Headers) -> Caller:
    scheme, _, key = headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not key.strip():
        advice = "Send `Authorization: Bearer KEY`. The hub's admin gives out keys."
        raise Refusal("no_key", "This takes a key.", advice)
    if (theirs := headers.get("agora-protocol")) not in (None, str(wire.PROTOCOL)):
        said = f"The hub speaks protocol {wire.PROTOCOL}, not {one_line(theirs or '', 20)}."
        raise Refusal("protocol_mismatch", said, "Upgrade the side with the lower number.")
    place = headers.get("agora-place", "{}")
    limits.at_most(PLACE_SIZE, len(place), "characters in Agora-Place")
    found = _placed(keys.digest(key.strip()), place)
    # It gives no seat: the square refuses any but the key's own, so that `--as` is not ignored.
    named = unquote(headers.get("agora-as", ""))
    return found._replace(acting_as=named) if named else found


def retry_key(headers: Headers) -> str:
    key = headers.get("idempotency-key", "")
    limits.at_most(limits.KEY, len(key), "characters in Idempotency-Key")
    return key


@lru_cache(256)
def _placed(digest: str, header: str) -> Caller:
    place = Caller(**schemas.validated(schemas.PLACE, header, "Agora-Place"))
    for text in (place.repo, place.branch, place.worktree, place.session):
        limits.at_most(limits.PATH, len(text), "characters a field of Agora-Place")
    return place._replace(
        key=digest,
        session=f"{digest}:{place.session}",  # so that it cannot meet another caller's
        harness=place.harness and (names.slug(place.harness) or "agent"),
        machine=names.slug(place.machine) or "remote",  # an empty one is the record's own
    )
