"""Render a run in progress with the site's templates, in parts that a browser can replace."""

import secrets
from pathlib import Path

import jinja2

from agora.forum.drafts import Draft
from agora.forum.folder import Folder
from agora.forum.site import pages
from agora.forum.site.forum import Forum
from agora.forum.site.scouts import ScoutLog

HERE = Path(__file__).parent
FILES = {
    "style.css": pages.HERE / "static/style.css",
    "icon.svg": pages.HERE / "static/icon.svg",
    "watch.css": HERE / "watch.css",
    "watch.js": HERE / "watch.js",
}


class WatchPage:
    """The page of one run. The run's thread changes it, and any other may read it.

    `parts` has each part's HTML by its element's id. It is replaced, and never changed in place.
    `token` tells this page from that of another process on the same port.
    """

    def __init__(self, folder: Folder, draft: Draft) -> None:
        forum = Forum(folder.settings, "", [], {}, {}, ScoutLog())
        templates = pages.environment(forum)
        assert templates.loader
        loader = jinja2.ChoiceLoader([jinja2.FileSystemLoader(HERE), templates.loader])
        self._templates = templates.overlay(loader=loader)
        self.token = secrets.token_hex(8)
        self.show(draft)

    def show(self, draft: Draft, *, stopped: bool = False) -> None:
        self._draft = draft
        finished = len(draft.turns) == draft.draft.turns
        speaking = None if finished or stopped else draft.members[draft.cue.speaker]
        turns = {f"t{turn.n}": self._render("one_turn.html", turn=turn) for turn in draft.turns}
        self.parts = turns | {
            "status": self._render("status.html", finished=finished, speaking=speaking),
            "about": self._render("about.html"),
        }

    def stop(self) -> None:
        """Say that no more turns will come. Not why: the cause may quote a refused turn."""
        self.show(self._draft, stopped=True)

    def html(self) -> str:
        return self._render("watch.html", shown=self.parts, token=self.token)

    def _render(self, template: str, **values: object) -> str:
        return self._templates.get_template(template).render(thread=self._draft, root="", **values)
