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


def is_placeholder(address: str) -> bool:
    name = host(re.sub(r"(?i)^http:", "https:", address)) or ""
    return bool(_PLACEHOLDER_HOST.search(name.rstrip(".,;:!?")))
