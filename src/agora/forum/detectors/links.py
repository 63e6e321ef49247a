"""Detect addresses that are not https, and placeholder addresses."""

import re
from urllib.parse import urlsplit

from agora.forum.detectors.wording import Wording

WEB = re.compile(r"https?://[^\s<>\"'`)\]]+", re.IGNORECASE)
_OTHER = re.compile(
    r"(?<![a-z])(?!https:)[a-z]{2,20}://[\w/\[]\S{0,60}"
    r"|\b(?:javascript|vbscript|mailto):[^\s*_\"'`,.)]\S{0,60}"
    r"|\btel:\+?\d\S{0,20}|\bdata:[a-z]{1,20}/[\w.+-]{1,40}[;,]"
    r"|(?<![\w./@-])www\.[\w-]{1,63}\.\S{2,60}"
    r"|\]\(\s{0,5}//\S{1,60}",
    re.IGNORECASE,
)
_PLACEHOLDER_HOST = re.compile(
    r"(?:^|\.)(?:example\.(?:com|org|net|edu)|example|test|invalid|localhost"
    r"|(?:placeholder|your-?(?:domain|site|website)|some-?(?:site|url)|url)\.(?:com|org|net))$"
    r"|^(?:127\.[\d.]{5,11}|0\.0\.0\.0|::1)$"
)
_ELIDED_HOST = re.compile(r"(?i)https?://(?:www\.?)?(?:\.{3}|…)")
_ELIDED_PATH = re.compile(r"(?:\.{3}|…)/?$|/(?:\.{3}|…)/")
_REAL_HOST = re.compile(
    r"(?:[^\s!-,./:-@\[-^`{-~…]{1,63}\.){1,30}(?:[a-z]{2,63}|xn--[\w-]{1,59}|[^\0-\x7f…]{2,63})\.?"
    r"|\d{1,3}(?:\.\d{1,3}){3}|[\da-f]{0,4}(?::[\da-f]{0,4}){2,7}"
)


def not_https(wording: Wording) -> str | None:
    # An archive's https address holds the address that it archived.
    found = _OTHER.search(re.sub(r"(?i)(?<=\d/)http://", "", wording.seen))
    return found[0].lstrip("]( ") if found else None


def host(address: str) -> str | None:
    """Return the host of a complete https address, or None.

    An address with a user name in it gives None, since a reader would mistake its host.
    """
    try:
        parts = urlsplit(address)
    except ValueError:
        return None
    whole = address.isprintable() and not re.search(r"[\s<>\"\\]", address)
    return parts.hostname if whole and parts.scheme == "https" and "@" not in parts.netloc else None


def real_host(address: str) -> str | None:
    """Return the host of an https address that could lead somewhere, or None."""
    return None if is_placeholder(address) else host(address)


def is_placeholder(address: str) -> bool:
    """Return whether an address only stands for one: `https://...`, `https://URL`, example.com."""
    name = host(address)
    unreal = name and (not _REAL_HOST.fullmatch(name) or _ELIDED_PATH.search(address))
    return bool(unreal) or _has_stock_host(address)


def placeholders(text: str) -> list[str]:
    """List the placeholder addresses in prose.

    There an address runs into the marks around it, so a host is not judged by its form.
    """
    return list(filter(_has_stock_host, WEB.findall(text)))


def _has_stock_host(address: str) -> bool:
    name = host(re.sub(r"(?i)^http:", "https:", address)) or ""
    return bool(_ELIDED_HOST.match(address) or _PLACEHOLDER_HOST.search(name.rstrip(".,;:!?")))
