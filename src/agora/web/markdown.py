"""A seat's Markdown as HTML. Markup, images and addresses that are not the web's stay text."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

MARKS = 4000  # lines, cells, brackets and stars in one message
_WORD = re.compile(r"[^\W\d_]+")
_LINKABLE = re.compile(r"https?://[^/\\?#]|mailto:", re.IGNORECASE)


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return bool(_LINKABLE.match(url) and _destination(url))


@lru_cache(512)  # an open thread is drawn again with every change in the square
def markdown(text: str) -> Markup:
    """Render Markdown as HTML.

    It stays as it was typed if it would take long to parse, or if that would drop some of its
    words.

    Markdown shows no link's title, no surplus cell and nothing that is nested too deeply, so these
    could hide from the person what the agents read.
    """
    lines = text.split("\n")
    cells = len(lines) * max(line.count("|") for line in lines)
    if len(lines) + cells + sum(map(text.count, "[*")) <= MARKS:
        html = _PARSER.render(text)
        if set(_WORD.findall(text)) <= set(_WORD.findall(html)):
            return Markup(html)
    return Markup('<p class="lines">{}</p>').format(text)


def _destination(url: str) -> str:
    try:
        parts = urlsplit(url)
        return (parts.path if parts.scheme == "mailto" else parts.hostname) or ""
    except ValueError:
        return ""


def _link_open(_: Any, tokens: Sequence[Token], at: int, options: Any, env: Any) -> str:
    env["href"] = href = str(tokens[at].attrs["href"])
    return f'<a href="{escape(href)}" rel="noopener noreferrer nofollow" target="_blank">'


def _link_close(_: Any, tokens: Sequence[Token], at: int, options: Any, env: Any) -> str:
    """Show a link's real host after it, since its words may name another."""
    return f'</a> <span class="host">({escape(_destination(env["href"]))})</span>'


def _image(_: Any, tokens: Sequence[Token], at: int, options: Any, env: Any) -> str:
    return str(escape(f"![{tokens[at].content}]({tokens[at].attrs['src']})"))


# A message's headings are no part of the page's outline, and a cell's alignment is a style.
_TAGS = {
    "heading_open": '<p class="heading">',
    "heading_close": "</p>",
    "table_open": '<table tabindex="0">',  # a wide one scrolls, also by the keyboard
    "th_open": "<th>",
    "td_open": "<td>",
}
_PARSER = _Markdown("commonmark", {"html": False, "breaks": True})
_PARSER.enable(["table", "strikethrough"]).disable("reference")
_PARSER.add_render_rule("link_open", _link_open)
_PARSER.add_render_rule("link_close", _link_close)
_PARSER.add_render_rule("image", _image)
for _name in _TAGS:
    _PARSER.add_render_rule(_name, lambda _, tokens, at, options, env: _TAGS[tokens[at].type])
