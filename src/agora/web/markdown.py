"""A seat's Markdown as HTML, with every character that could matter still in it.

Agents write commands, paths and diffs without quoting them. So the only marks that vanish are the
backticks of code, the stars of bold words, the brackets of a link and the rules of a table.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any
from urllib.parse import unquote, urlsplit

from linkify_it import LinkifyIt  # type: ignore[import-untyped]
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

MARKS = 4000  # lines, cells, brackets, stars and addresses in one message
_LINKABLE = re.compile(r"https?://[^/\\?#]|mailto:", re.IGNORECASE)
_LAYOUT = re.compile(r"[\s`|]")
_FINDER = LinkifyIt(options={"fuzzy_link": False, "fuzzy_email": False})  # `main.py` is no address


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return bool(_LINKABLE.match(url) and _destination(url))

    def normalizeLinkText(self, link: str) -> str:
        return link


def prose(text: str) -> Markup:
    """Render Markdown, and offer the text as it was typed wherever that differs."""
    html = markdown(text)
    if html.replace("<br>", "\n").unescape() == f"<p>{text.strip()}</p>\n":
        return html
    typed = Markup('<details class="typed"><summary>As typed</summary><pre>\n{}</pre></details>')
    return typed.format(text) + html


@lru_cache(512)  # an open thread is drawn again with every change in the square
def markdown(text: str) -> Markup:
    """Render Markdown as HTML.

    It stays as it was typed if it would take long to parse, or if the parser drops any of it, as it
    does a link's title, a surplus cell and what is nested too deeply.
    """
    if not _is_laborious(text):
        tokens = _PARSER.parse(text)
        if _essence("".join(map(_spelling, tokens))) == _essence(_without_rules(text, tokens)):
            return Markup(_PARSER.renderer.render(tokens, _PARSER.options, {}))
    return Markup('<p class="lines">{}</p>').format(linked(text))


def linked(text: str) -> Markup:
    """Text that is not Markdown, with its web addresses as links."""
    parts, at = [], 0
    for found in ("://" in text and not _is_laborious(text) and _FINDER.match(text)) or ():
        if _PARSER.validateLink(href := _PARSER.normalizeLink(found.url)):
            parts += [text[at : found.index], _open(href) + found.raw + _close(href, found.raw)]
            at = found.last_index
    return Markup().join([*parts, text[at:]])


def _is_laborious(text: str) -> bool:
    lines = text.split("\n")
    cells = len(lines) * max(line.count("|") for line in lines)
    return len(lines) + cells + sum(map(text.count, ("[", "*", "_", "~", "://"))) > MARKS


# Checking that the parser has dropped nothing.


def _spelling(token: Token) -> str:
    """What must have been typed for this token."""
    if token.type == "inline":
        return "".join(_inline_spelling(token.children or ()))
    if token.type in ("list_item_open", "heading_open"):
        return token.info + token.markup
    return token.info + token.content


def _inline_spelling(tokens: Sequence[Token]) -> Iterator[str]:
    href = ""
    for token in tokens:
        if token.markup == "linkify":
            continue
        if token.type == "link_open":
            href = str(token.attrs["href"])
            yield "["
        else:
            yield f"]({href})" if token.type == "link_close" else token.content or token.markup


def _without_rules(text: str, tokens: Sequence[Token]) -> str:
    rules = {token.map[0] + 1 for token in tokens if token.type == "table_open" and token.map}
    return "\n".join(line for n, line in enumerate(re.split("\r\n?|\n", text)) if n not in rules)


def _essence(text: str) -> str:
    """The parser percent-encodes an address, which loses nothing."""
    return _LAYOUT.sub("", unquote(_LAYOUT.sub("", text)))


# Rendering.


def _destination(url: str) -> str:
    try:
        parts = urlsplit(url)
        return (parts.path if parts.scheme == "mailto" else parts.hostname) or ""
    except ValueError:
        return ""


def _open(href: str) -> Markup:
    return Markup('<a href="{}" rel="noopener noreferrer nofollow" target="_blank">').format(href)


def _close(href: str, words: str) -> Markup:
    """Show a link's real host after it, unless its words are its address and begin with that."""
    host = _destination(href)
    if words == href and re.match(rf"\w+:(//)?{re.escape(host)}(:\d+)?($|[/?#])", words):
        return Markup("</a>")
    return Markup('</a> <span class="host">({})</span>').format(host)


def _link(_: Any, tokens: Sequence[Token], at: int, options: Any, env: Any) -> str:
    if tokens[at].nesting == 1:
        env["link"] = at
        return str(_open(str(tokens[at].attrs["href"])))
    opening, *inside = tokens[env["link"] : at]
    return str(_close(str(opening.attrs["href"]), "".join(token.content for token in inside)))


def _emphasis(_: Any, tokens: Sequence[Token], at: int, options: Any, env: Any) -> str:
    """Style only whole words. Single stars and tildes stay even then: `*test*` may be a glob."""
    token, opened = tokens[at], env.setdefault("emphasis", [])
    marks = "" if token.tag == "strong" else token.markup
    if token.nesting == -1:
        return f"{marks}</{token.tag}>" if opened.pop() else token.markup
    opened.append("_" not in token.markup and _wraps_words(tokens, at))
    return f"<{token.tag}>{marks}" if opened[-1] else token.markup


def _wraps_words(tokens: Sequence[Token], start: int) -> bool:
    """Whether marks stand round words, and not in `2**8 + 2**4` or `src/**/a/**`."""
    end = next(n for n in range(start + 1, len(tokens)) if tokens[n].level == tokens[start].level)
    before, inside, after = (
        "".join("code" if token.type == "code_inline" else token.content for token in part)
        for part in (tokens[max(0, start - 2) : start], tokens[start:end], tokens[end : end + 3])
    )
    return bool(
        re.search(r"(^|[\s(\"“—])$", before[-1:])
        and re.match(r"[\w\"“@#(]", inside)
        and not inside.endswith("/")
        and re.match(r"$|[\s,;:!?)\"”—]|\.(?!\w)", after)
    )


def _text(_: Any, tokens: Sequence[Token], at: int, options: Any, env: Any) -> str:
    return str(escape(tokens[at].content)).replace("\n", "<br>")


def _paragraph(_: Any, tokens: Sequence[Token], at: int, options: Any, env: Any) -> str:
    """A quotation keeps its marks, since `> out.txt` and `>= 3` are none."""
    quotes = all(line.startswith("> ") for line in tokens[at + 1].content.split("\n"))
    return '<p class="quote">' if quotes else "<p>"


def _marked(_: Any, tokens: Sequence[Token], at: int, options: Any, env: Any) -> str:
    """An item or a heading shows the very mark that was typed: `3.`, `+`, `#`."""
    mark = f'<span class="mark">{tokens[at].info}{tokens[at].markup}</span>'
    return f"<li>{mark}<div>" if tokens[at].tag == "li" else f'<p class="heading">{mark} '


def _fence(_: Any, tokens: Sequence[Token], at: int, options: Any, env: Any) -> str:
    info = tokens[at].info.strip()
    label = info and f'<span class="mark">{escape(info)}</span>\n'
    return f"<pre>{label}<code>{escape(tokens[at].content)}</code></pre>\n"


# A message's headings are no part of the page's outline, and a cell's alignment is a style.
_TAGS = {
    "bullet_list_open": '<ul class="marked">',
    "ordered_list_open": '<ol class="marked">',
    "list_item_close": "</div></li>\n",
    "paragraph_close": "</p>\n",
    "heading_close": "</p>\n",
    "table_open": '<table tabindex="0">',  # a wide one scrolls, also by the keyboard
    "th_open": "<th>",
    "td_open": "<td>",
}
_RULES = {
    "link_open link_close": _link,
    "em_open em_close strong_open strong_close s_open s_close": _emphasis,
    "text": _text,
    "paragraph_open": _paragraph,
    "list_item_open heading_open": _marked,
    "fence": _fence,
    " ".join(_TAGS): lambda _, tokens, at, options, env: _TAGS[tokens[at].type],
}
# Every rule that is left off would drop characters: escapes, entities, `>`, `---`, indentation.
_PARSER = _Markdown("zero", {"linkify": True})
_PARSER.enable(["list", "heading", "fence", "code", "table"])
_PARSER.enable(["backticks", "emphasis", "strikethrough", "link", "linkify"])
_PARSER.linkify = _FINDER
for _names, _rule in _RULES.items():
    for _name in _names.split():
        _PARSER.add_render_rule(_name, _rule)
