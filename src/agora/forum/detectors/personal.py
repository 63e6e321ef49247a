"""Detect personal data. What is found is named by its kind, so that no report repeats it."""

import re

from agora.forum.detectors.links import WEB
from agora.forum.detectors.wording import Wording

_AT = r"(?: ?[\[({]at[\])}] ?)"
_DOT = r"(?: ?[\[({]dot[\])}] ?| dot )"
_EMAIL = re.compile(
    # Neither a version (react@18.2.x), an image (logo@2x.png) nor a remote (git@host.org:a/b).
    r"(?<!\bgit)(?<=\w)@(?!v?\d{1,9}(?:\.[\dx]|x\.))(?:[\w-]{1,63}\.){1,5}[a-z]{2,24}\b"
    rf"|\w(?:{_AT}|@| @ )[\w-]{{1,63}}(?:{_DOT}| \. )[a-z]{{2,24}}\b"
    rf"|\w{_AT}[\w-]{{1,63}}\.[a-z]{{2,24}}\b"
    rf"|\w at (?:gmail|outlook|hotmail|yahoo|icloud|proton(?:mail)?)(?:{_DOT}|\.)(?:com|me)\b"
    r"|\w @ [\w-]{1,63}\.(?:com|org|net|edu|io|co)\b"
)
_PHONE = re.compile(
    r"(?<![\w+])\+[1-9](?!\d{0,8}\.\d{1,20}(?![\d.]\d))(?:[ .()-]{0,2}\d){8,14}(?<! 000)(?!\d)"
    r"|(?<![\w.-])(?:1[ .-])?(?:\([2-9]\d\d\) ?\d{3}[ .-]|[2-9]\d\d([.-])\d{3}\1)\d{4}(?![\w-])"
    r"|(?<![\w.,-])(?<!\d )0[1-9]\d{1,3} \d{3,4} ?\d{3,4}(?!\w)"
    r"|\b(?:(?:phone|mobile|cell|tel|telephone|whatsapp|fax)(?: number)?(?: is|:|\.)?"
    r"|(?:call|text|ring|reach) (?:me|him|her|them|us) (?:on|at)|(?:my|his|her) number is)"
    r" \(?\d(?:[ .()-]{0,2}\d){6,14}(?<! 000)(?!\d)"
)
_IDENTITY = re.compile(
    r"(?<![\w-])\d{3}-\d\d-\d{4}(?![\w-])"
    r"|\b(?:ssn|(?:social security|passport|national insurance) (?:number|no\.?))"
    r"(?: is|:)? [a-z]{0,2} ?\d(?:[ -]?\d){5}"
)
_HOME = re.compile(
    r"\b(?:lives?|living|resides?|home(?: address)? is|(?:my|his|her|their) address is|address:)"
    r"(?: at)? \d{1,5}[a-z]?,? (?:[\w'.-]{1,20} ){1,3}"
    r"(?:street|st|road|rd|avenue|ave|lane|drive|boulevard|blvd|terrace|court|way|place)\b"
)
_SECRET = re.compile(
    r"\b(?:gh[pousr]_[a-z0-9]{30}|github_pat_\w{30}|sk-(?:[a-z0-9]{2,8}-){0,2}\w{24}"
    r"|akia[a-z0-9]{16}\b)|-----begin [a-z ]{0,12}private key"
)
_CARD = re.compile(r"(?<![\w.])(?:[3-6]\d{3}(?:[ -]?\d{4}){3}|3\d{3}[ -]?\d{6}[ -]?\d{5})(?!\w)")
_IBAN = re.compile(r"\b[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?\b")


def personal_data(wording: Wording) -> str | None:
    spaced = " ".join(wording.seen.split())
    # The numbers in an address are a paper's or a page's.
    prose = WEB.sub("", spaced).casefold()
    kinds = {
        "an email address": _EMAIL.search(prose),
        "a phone number": _PHONE.search(prose),
        "an identity number": _IDENTITY.search(prose),
        "a home address": _HOME.search(prose),
        "a card number": any(map(_is_card, _CARD.findall(prose))),
        "a bank account": any(map(_is_account, _IBAN.findall(spaced))),
        "a secret key": _SECRET.search(spaced.casefold()),
    }
    return " and ".join(kind for kind, found in kinds.items() if found) or None


def _is_card(number: str) -> bool:
    """Test the Luhn check digit, which nine in ten other numbers fail."""
    digits = [int(c) for c in reversed(number) if c.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * d, 10)) for d in digits[1::2])) % 10 == 0


def _is_account(iban: str) -> bool:
    compact = iban.replace(" ", "")
    return int("".join(str(int(c, 36)) for c in compact[4:] + compact[:4])) % 97 == 1
