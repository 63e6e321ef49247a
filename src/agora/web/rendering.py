"""Templates and static files. Jinja loads with the first page, so a hub without one is spared."""

from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlencode
from zlib import crc32

from starlette.responses import HTMLResponse, Response

from agora import durations
from agora.square import names
from agora.text import counted, listed, one_line, printable
from agora.views import transcript
from agora.web import guards

if TYPE_CHECKING:
    from jinja2 import Environment

STATIC = {"page.css": "text/css", "page.js": "text/javascript", "icon.svg": "image/svg+xml"}
STATIC |= {"work.css": "text/css", "work.js": "text/javascript"}
HUES = 8
# A browser draws nothing for these, or turns the text round. Joiners stay: scripts need them.
_UNSEEN = (0xAD, 0x61C, 0x180E, 0x200B, 0x200E, 0x200F, *range(0x2060, 0x2066), 0xFEFF)
_ESCAPES = {code: ascii(chr(code))[1:-1] for code in (*_UNSEEN, *range(0xE0000, 0xE0080))}
_MODULES = (
    "dom",
    "drafts",
    "forms",
    "keyboard",
    "patching",
    "pointer",
    "seen",
    "thread",
    "updates",
)
STATIC |= {f"{name}.js": "text/javascript" for name in _MODULES}  # which page.js imports


def plain(text: str) -> str:
    """Escape every character that could hide in a text, or reorder it."""
    return printable(text).translate(_ESCAPES)


def html(template: str, status: int = 200, /, **values: Any) -> Response:
    # Once, over the whole page, so that no template or Markdown entity can forget it.
    page = plain(_environment().get_template(template).render(values))
    return HTMLResponse(page, status, guards.HEADERS)


def static(name: str) -> Response:
    kept = {"Cache-Control": "max-age=31536000, immutable"}  # its address changes with it
    return Response(_content(name), 200, guards.HEADERS | kept, STATIC[name])


def address(*parts: object, **query: object) -> str:
    """A path on this server. Percent-encoding carries any name exactly, which `plain` would not."""
    asked = urlencode({name: value for name, value in query.items() if value is not None})
    return "/" + "/".join(quote(str(part), safe=":+") for part in parts) + (asked and f"?{asked}")


def to_message(id: str) -> str:
    thread, seq = names.split_id(id)
    return f"{address('threads', thread, at=seq)}#m{seq}"


def _age(seconds: float) -> str:
    """Format an age to the minute, so that a page does not change with each second."""
    return durations.ago(seconds) if seconds >= 60 else "now"


def _left(seconds: float) -> str:
    return durations.spoken(seconds) if seconds >= 60 else "under a minute"


def _key(*parts: object) -> str:
    """An element's id, by which the script knows it again. Other parts give another id."""
    return "k" + "-".join(quote(str(part), safe="").replace("-", "%2D") for part in parts)


@cache
def _version() -> str:
    """One for all static files, as a folder, so that a script's imports change with it."""
    return f"{crc32(b''.join(map(_content, STATIC))):x}"


@cache
def _content(name: str) -> bytes:
    return files("agora.web").joinpath("static", name).read_bytes()


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    from agora.web.highlighting import highlighted
    from agora.web.markdown import linked, prose

    environment = Environment(
        loader=PackageLoader("agora.web"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals |= {
        "url": address,
        "key": _key,
        "asset": lambda name: f"/static/{_version()}/{name}",
    }
    environment.filters |= {
        "age": _age,
        "counted": counted,
        "facts": transcript.facts,
        "highlighted": highlighted,
        "hue": lambda handle: sha256(handle.encode()).digest()[1] % HUES,
        "left": _left,
        "line": one_line,
        "linked": linked,
        "listed": listed,
        "markdown": prose,
        "spoken": durations.spoken,
        "to_message": to_message,
        "typed": durations.typed,
        "verdict": transcript.verdict,
    }
    return environment
