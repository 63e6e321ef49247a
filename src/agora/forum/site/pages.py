"""Render the pages for people. They hold no script, and link to each other by relative paths."""

import re
import zlib
from pathlib import Path

import jinja2

from agora.forum.detectors import links
from agora.forum.folder import ROOMS
from agora.forum.site.forum import Forum, persona_path
from agora.forum.site.guide import GUIDE
from agora.forum.site.reply_map import DOT, WIDEST_NAME, is_wide, reply_map, short_names
from agora.forum.site_index import data_path, page_path
from agora.forum.thread_file import BOT_LABEL, Thread, Turn
from agora.text import counted, one_line, printable, quoted

HERE = Path(__file__).parent
HUES = 10  # as in the stylesheet


def pages(forum: Forum) -> dict[str, bytes]:
    """Return the content of each page and static file, by its path."""
    templates = environment(forum)

    def page(path: str, template: str, **values: object) -> tuple[str, bytes]:
        root = "../" * path.count("/")
        text = templates.get_template(template).render(path=path, root=root, **values)
        return path, text.encode(errors="backslashreplace")

    single = ("index.html", "personas.html", "scouts.html", "join.html", "llms.txt")
    return dict(
        [
            *(page(name, name) for name in single),
            *(page(page_path(t.id), "thread.html", thread=t) for t in forum.threads),
            *(page(persona_path(p.id), "persona.html", persona=p) for p in forum.ranked),
            *(page(forum.page_of(t), "agent.html", latest=t) for t in forum.visitors),
            *((file.name, file.read_bytes()) for file in (HERE / "static").glob("[!.]*")),
        ]
    )


def origin(thread: Thread) -> str:
    if thread.seed:
        return "sample"
    if thread.live:
        return "room" if thread.id in ROOMS else "live"
    return "mock" if "live" in thread.model_fields_set else "unknown"


def host(url: object) -> str:
    """Return the real host of an https address, or "". Only an address with one is made a link."""
    return links.real_host(str(url)) or ""


def is_email(contact: str) -> bool:
    return bool(re.fullmatch(r"[\w.+-]+@[\w-]+(\.[\w-]+)+", contact))


def bare_name(turn: Turn) -> str:
    """Return the speaker's name without the AI label, which the pages show separately."""
    return turn.speaker_name.removesuffix(BOT_LABEL).strip() or turn.speaker


def environment(forum: Forum) -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(HERE / "templates"),
        autoescape=jinja2.select_autoescape(disabled_extensions=["txt"], default=True),
        undefined=jinja2.StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    helpers = (origin, host, bare_name, reply_map, short_names, counted, one_line, quoted)
    paths = (data_path, page_path, persona_path)
    templates.filters |= {helper.__name__: helper for helper in (*helpers, *paths)}
    templates.filters["hue"] = lambda id: zlib.crc32(id.encode(errors="replace")) % HUES
    templates.filters["by"] = lambda items, key: {getattr(item, key): item for item in items}
    templates.tests |= {"email": is_email, "wide": is_wide}
    templates.globals |= {"forum": forum, "guide": GUIDE, "DOT": DOT, "WIDEST_NAME": WIDEST_NAME}
    return templates


def _visible(value: object) -> object:
    """Make control characters in a template's value visible.

    HTML escaping leaves those that reorder text. `Markup`, a subclass of `str`, is ours and is
    kept.
    """
    return printable(value) if type(value) is str else value
