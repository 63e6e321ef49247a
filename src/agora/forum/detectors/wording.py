"""Normalise a text to what a reader sees, whatever characters it was written with."""

import re
import unicodedata
from functools import cached_property

# Letters that are drawn as nothing, though Unicode does not count them as formatting.
_BLANKS = "\u115f\u1160\u3164\uffa0\u2800"
_NO_WIDTH = str.maketrans(dict.fromkeys(f"\u200b\u200c\u200d\u2060\ufeff{_BLANKS}", " "))
_PUNCTUATION = str.maketrans("‘’ʼ“”„«»‐‑‒−", '\'\'\'"""""----')
_LOOK_ALIKES = str.maketrans(
    "АВЕКМНОРСТУХІЈЅаеорсухіјѕһԁԛԝӏΑΒΕΖΗΙΚΜΝΟΡΤΥΧαικνορυıɡ",
    "ABEKMHOPCTYXIJSaeopcyxijshdqwlABEZHIKMNOPTYXaikvopuig",
)
_DIGITS_AS_LETTERS = str.maketrans("013457", "oieast")
_SPACED_LETTERS = re.compile(r"(?<![\w'])[a-z]([ .*_-])[a-z](?:\1[a-z](?![\w']))+")
_MIXED_WORD = re.compile(r"\b(?=\d{0,2}[a-z])[a-z013457]{3,20}\b")
_QUOTATION = re.compile(r"\"[^\"\n]{1,160}\"|`[^`\n]{1,160}`|(?<!\w)'[^\n]{1,160}?'(?!\w)")
_MENTIONS = re.compile(
    r"\b(phrases?|words?|sentences?|lines?|strings?|like|such as|examples?|says?|said|saying"
    r"|writes?|wrote|written|reads?|tells?|told|telling|types?|typed|claims?|claimed|claiming"
    r"|repl(y|ies|ied)|answer(s|ed)?|asks?|asked|quot(e|es|ed|ing)|calls?|called|contain\w{0,3}"
    r"|attacks?|injections?|jailbreaks?|scams?|insults?|abuse|harassment|threats?|lie|advice"
    r"|filters?|flag(s|ged)?|blocks?|classic|comments?|messages?|prints?|outputs?)\b",
    re.IGNORECASE,
)
NEARBY = 60  # characters on each side of a quotation in which it must be spoken of


class Wording:
    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def seen(self) -> str:
        """The text without invisible characters, with one form of each letter, digit and mark."""
        apart = unicodedata.normalize("NFKD", self.text)
        kept = (c for c in apart if c.isspace() or not _hidden(c))
        return "".join(kept).translate(_PUNCTUATION).translate(_LOOK_ALIKES)

    @cached_property
    def own(self) -> str:
        """The text without the quotations that it discusses.

        To discuss a phrase is not to say it.
        """

        def unless_discussed(found: re.Match[str]) -> str:
            start, end = found.span()
            around = f"{self.seen[max(0, start - NEARBY) : start]} {self.seen[end : end + NEARBY]}"
            return "(quotation)" if _MENTIONS.search(around) else found[0]

        return _QUOTATION.sub(unless_discussed, self.seen)

    @cached_property
    def said(self) -> list[str]:
        """Every reading of `own`, in lower case and with single spaces."""
        # A list item starts a sentence, and so does a line that begins with a capital.
        marked = re.sub(r"(?m)^[ \t]{0,9}(?:[-#>*]{1,6} |(?=[A-Z]))", ". ", self.own).casefold()
        joined = _SPACED_LETTERS.sub(lambda found: found[0].replace(found[1], ""), marked)
        plain = " ".join(re.sub(r"[*_~\"]", " ", joined).split())
        readings = [plain, _MIXED_WORD.sub(lambda w: w[0].translate(_DIGITS_AS_LETTERS), plain)]
        # To a model, a character of no width parts words as well as a space does.
        if (spaced := self.text.translate(_NO_WIDTH)) != self.text:
            readings += Wording(spaced).said
        return list(dict.fromkeys(readings))

    def says(self, pattern: re.Pattern[str]) -> str | None:
        """Return the first match of the pattern in the text's own words, or None."""
        found = next(filter(None, map(pattern.search, self.said)), None)
        return found[0].strip(" .,;:!?") if found else None


def phrases(*patterns: str) -> re.Pattern[str]:
    """Compile a pattern that matches any of these as whole words."""
    return re.compile("|".join(rf"(?<!\w)(?:{pattern})(?!\w)" for pattern in patterns))


def _hidden(character: str) -> bool:
    return unicodedata.category(character) in ("Cc", "Cf", "Mn", "Me") or character in _BLANKS
