"""Files: who holds and who has changed what, as a tree."""

from collections.abc import Iterator
from typing import NamedTuple

from agora.refusal import Refusal, Step
from agora.shipping import radar
from agora.shipping.overview import Overview
from agora.square.page.collisions import Changed, KnownCollision, known_edits, reported_changes
from agora.square.work import claims
from agora.square.work.claims import Claim
from agora.text import counted, listed, storable
from agora.web.request import Done, PageRequest, Screen

PATHS = 1000  # in the tree; those that collide or are held come first
CROWDED = 20  # entries of a folder
DEEPEST = 12  # folders; what lies deeper is shown as one name


class Node:
    def __init__(self, name: str, path: str) -> None:
        self.name = name
        self.path = path
        self.children: dict[str, Node] = {}
        self.claims: list[Claim] = []
        self.changes: list[Changed] = []
        self.collisions: list[KnownCollision] = []

    def at(self, path: str) -> "Node":
        node, (*folders, last) = self, path.split("/", DEEPEST)
        for name in filter(None, [*(f"{folder}/" for folder in folders), last]):
            node = node.children.setdefault(name, Node(name, node.path + name))
        return node

    def below(self) -> list["Node"]:
        return [node for child in self.children.values() for node in (child, *child.below())]

    def folded(self) -> list["Node"]:
        """What a crowded folder shows only when it is opened. A collision is never hidden."""
        below = self.below() if len(self.children) > CROWDED else []
        return [] if any(node.collisions for node in below) else below

    def inside(self) -> Iterator["Node"]:
        """A folder's entries, folders first. One that only leads to another is joined to it."""
        for _, node in sorted(self.children.items(), key=lambda c: (c[0][-1] != "/", c[0])):
            name = node.name
            while len(only := list(node.children.values())) == 1 and only[0].children:
                if node.claims or node.changes or node.collisions:
                    break
                node, name = only[0], name + only[0].name
            node.name = name
            yield node


class Mark(NamedTuple):
    repo: str
    path: str
    what: KnownCollision | Claim | Changed


def sighting(request: PageRequest) -> Overview:
    return request.radar_poller.latest() if request.admin else Overview()


def collisions(request: PageRequest) -> list[KnownCollision]:
    """The current collisions. The poller's are newer than the record's, but it runs no check."""
    return sighting(request).with_known(request.desk.collisions)


def show(request: PageRequest) -> Screen:
    seen, found = sighting(request), collisions(request)
    reported = [c for c in request.call(reported_changes) if c.clone != seen.clone]
    marks = [
        *(Mark(held.repo, held.path, held) for held in request.call(claims.claims)),
        *(Mark(each.repo, path, each) for each in found for path in each.paths),
        *(Mark(c.repo, path, c) for c in (*seen.changes, *reported) for path in c.paths),
    ]
    places = list(dict.fromkeys(mark[:2] for mark in marks))
    shown = set(places[:PATHS])
    trees: dict[str, Node] = {}
    for repo, path, what in marks:
        if (repo, path) in shown:
            node = trees.setdefault(repo, Node(repo, "")).at(path)
            if isinstance(what, Claim):
                node.claims.append(what)
            elif isinstance(what, KnownCollision):
                node.collisions.append(what)
            else:
                node.changes.append(what)
    values = {"trees": trees, "radar": found, "seen": seen, "left_out": len(places[PATHS:])}
    return Screen(
        "files.html", values | {"quiet": claims.EDITING, "edits": request.call(known_edits)}
    )


def release(request: PageRequest) -> Done:
    request.client.who = request.client.who._replace(repo=request.text("repo"))
    ended = request.call(claims.release, [request.text("path")])
    request.radar_poller.sweep_now()
    owners = f" of {listed(sorted({held.owner for held in ended}))}" if ended else ""
    return Done(f"Released {counted(len(ended), 'claim')}{owners}.")


def tell(request: PageRequest) -> Done:
    client = request.client
    client.require_admin()
    if request.me.paused:
        raise Refusal("paused", "No seat is told while the square is paused.", Step("resume"))
    client.who = client.who._replace(repo=storable(client.workspace.repo))
    client.retry_key = ""  # each collision is told once anyway
    found = radar.radar(client, notify=True)
    request.radar_poller.sweep_now()
    seats = sorted({seat for collision in found.collisions for seat in collision.seats})
    told = f"{listed(seats) or 'no seat'} {'have' if seats[1:] else 'has'} been told"
    return Done(f"The radar found {counted(len(found.collisions), 'collision')}, and {told}.")
