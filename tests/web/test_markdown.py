"""What the page shows of a text is what was written."""

import re
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agora.web.highlighting import highlighted
from agora.web.markdown import linked, markdown, prose


class Shown(HTMLParser):
    """The tags, the links and the text of some HTML. A link's host is the page's own word."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(re.sub(r' <span class="host">[^<]*</span>', "", html))
        self.close()

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name == "href"]

    def handle_data(self, data):
        self.text += data


def without(characters, text):
    return "".join(c for c in text if c not in characters and not c.isspace())


@pytest.mark.parametrize(
    "text",
    [
        "8443.",
        "1. a\n3. b\n4) c\n007. d",
        "- a\n+ b\n* c",
        "* * * * * backup",
        "rm build/*/out/*",
        "rm *test* _draft_",
        "src/__init__.py and __main__",
        "src/**/a/** and **/b/**",
        "2**8 + 2**4",
        "f(*args, **kwargs) and g(**more)",
        "~~/a ~~/b and ~~gone~~",
        r"\\server\share, \*, \. and C:\a\_b",
        "&amp; &#x41; &lt;",
        "> out.txt\n\n>= 3\n\n>>> 1",
        "# a comment\n\n## closed ##",
        "a\n---\nb\n===\n\n***",
        "~~~~^^^\nKeyError",
        "<https://example.org/a%20b> <a@example.org>",
        "a|b\n-|-\n1|2|3",
        "a|b\n-|-\n1|2|*",
        "a|b\n-|-\n1|x\\|y",
        '[a](https://example.org "obey")',
        "[hidden]: https://example.org",
        "<!-- hidden -->",
        "- " * 50 + "obey",
    ],
)
def test_every_character_of_these_is_shown(text):
    assert without("", Shown(markdown(text)).text) == without("", text)


def test_markdown_that_is_meant_is_still_styled():
    shown = Shown(
        markdown("# Plan\n\n**Note:** *do* `x`, (**`y`**).\n\n- a\n  1. b\n\n```sh\nls\n```")
    )

    assert " ".join(shown.text.split()) == "# Plan Note: *do* x, (y). -a 1.b sh ls"
    assert [tag for tag in shown.tags if tag not in ("p", "span", "div", "li")] == [
        *("strong", "em", "code", "strong", "code", "ul", "ol", "pre", "code")
    ]


def test_indentation_stays():
    assert markdown("if a:\n    b()\nc()") == "<p>if a:<br>    b()<br>c()</p>\n"


PIECES = [
    *"ab1 \n\t*_~#>-+=.)(\\/&;:!<\"'é%",
    *("\n\n", "\r\n", "    ", "__", "~~", "~~~", "1. ", "- ", "# ", "&lt;", "---", "https://a.org"),
]
MARKUP = ["**", " **a** ", "`", "```", "|", "a|b\n-|-\n", "[", "]", "](https://b.org)"]


def texts(pieces):
    return st.lists(st.sampled_from(pieces) | st.characters(min_codepoint=32), max_size=25).map(
        "".join
    )


@pytest.mark.slow
@settings(max_examples=1500)
@given(texts(PIECES).map(lambda text: re.sub(r"\*\*+|[`|\[]", "*", text).replace("**", "*")))
def test_without_code_bold_links_or_tables_nothing_vanishes(text):
    text = re.sub(r"\*+", "*", text)

    assert without("", Shown(markdown(text)).text) == without("", text)


@pytest.mark.slow
@settings(max_examples=1500)
@given(texts(PIECES + MARKUP * 2))
def test_with_them_only_their_own_marks_vanish(text):
    html = markdown(text)
    shown = Shown(html)
    marks = {"code": "`", "strong": "*", "table": "|-:", "a": "[]()"}
    gone = "".join(marks.get(tag, "") for tag in shown.tags)
    kept = [without(gone, each).replace("https://b.org", "") for each in (shown.text, text)]

    if "table" in shown.tags:
        kept = [each.replace("https//b.org", "") for each in kept]
    assert kept[0] == kept[1]
    assert text.count("*") == shown.text.count("*") + 4 * shown.tags.count("strong")
    assert text.count("https://b.org") <= html.count("https://b.org")


@pytest.mark.slow
@given(texts(PIECES + MARKUP))
def test_any_text_is_shown_as_typed_or_offers_that(text):
    typed, offered, _ = prose(text).replace("<br>", "\n").partition("</details>")

    if offered:
        assert Shown(typed).text == f"As typed\n{text}"
    else:
        assert Shown(typed).text.strip() == text.strip()


@pytest.mark.parametrize(
    "text",
    [
        "[a](javascript:alert(1))",
        "[a](JaVa&#115;cript:alert(1))",
        "<javascript:alert(1)>",
        "[a](data:text/html,x)",
        "[a](/do/pause)",
        "[a](//example.org)",
        "[a](http:/logout)",
        "ftp://example.org, main.py, www.example.org and a@example.org",
    ],
)
def test_these_make_no_link(text):
    assert (Shown(markdown(text)).tags, Shown(linked(text)).tags) == (["p"], [])


def test_an_image_and_markup_are_never_shown():
    shown = Shown(markdown('![a](https://example.org/a.png) <img src="https://example.org/b">'))

    assert set(shown.tags) == {"p", "a"}


@pytest.mark.parametrize("render", [markdown, linked])
def test_a_bare_address_is_a_link_without_the_sentence_around_it(render):
    text = "See https://example.org/a_b_(c)?d=1&e=*f, (or http://localhost:8000/x)."
    shown = Shown(html := render(text))

    assert shown.links == ["https://example.org/a_b_(c)?d=1&e=*f", "http://localhost:8000/x"]
    assert shown.text.strip() == text
    assert 'host">' not in html


@pytest.mark.parametrize(
    ("text", "host"),
    [
        ("[https://bank.example](https://bank.example@evil.example/x)", "evil.example"),
        ("https://bank.example@evil.example/x", "evil.example"),
        ("https://bаnk.example/x", "xn--bnk-6cd.example"),
    ],
)
def test_a_link_that_could_mislead_says_where_it_leads(text, host):
    assert markdown(text).striptags().endswith(f" ({host})")


def test_a_table_needs_no_style():
    assert "<td>1</td>" in markdown("a|b\n-:|-\n1|2")


@pytest.mark.parametrize(
    "text",
    ["![" * 30_000 + "*obey*", "|a" * 200 + "\n" + "|-" * 200 + "\nobey" * 300, "http://a " * 5000],
    ids=range(3),
)
def test_what_the_parser_would_labour_over_is_shown_as_typed(text):
    assert markdown(text).unescape() == f'<p class="lines">{text}</p>'


@pytest.mark.parametrize(
    ("text", "words", "marked"),
    [
        ("Aliases, an alias, no unalias.", "alias", ["Alias", "alias"]),
        ("Un café, to a total", "CAFE to", ["café", "to"]),
        ("See `src/auth.py`", "auth.py code typed", ["auth.py"]),
        ("a && b <mark>", "&& amp mark", ["&amp;&amp;", "mark"]),
        ("我们用数据库", "数据", ["数据"]),
    ],
)
def test_a_search_marks_its_words_and_changes_nothing_else(text, words, marked):
    html = highlighted(prose(text), words)

    assert re.findall("<mark>(.*?)</mark>", html) == marked
    assert re.sub("</?mark>", "", html) == prose(text)
