"""What keeps other sites, and other seats' text, from acting through the person's browser."""

from urllib.parse import parse_qsl

from starlette.requests import HTTPConnection, Request
from starlette.responses import Response

from agora.refusal import Refusal
from agora.square import limits
from agora.square.authority import logins

FORM = 4 * limits.BODY  # bytes; percent-encoding triples a text
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
        " connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def require_origin(request: HTTPConnection) -> None:
    """Refuse a request from another origin.

    SameSite would let a page on another port of this host through.
    """
    host = request.headers.get("host", "").lower()
    if request.headers.get("origin") not in (f"http://{host}", f"https://{host}"):
        raise Refusal("bad_origin", "Only the page itself can do that.", "Use its buttons.")


def cookie(request: HTTPConnection) -> str:
    return request.cookies.get(_name(request), "")


def keep(request: Request, response: Response, cookie: str) -> None:
    """Have the browser keep this cookie, or forget its own for an empty one."""
    response.set_cookie(
        _name(request),
        cookie,
        max_age=logins.TTL["cookie"] if cookie else 0,
        # Behind a proxy that ends TLS. A false header only makes its sender's cookie stricter.
        secure="https" in (request.scope["scheme"], request.headers.get("x-forwarded-proto")),
        httponly=True,
        samesite="strict",
    )


async def form(request: Request) -> dict[str, str]:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > FORM:
            raise limits.too_long("this has more")
    try:
        return dict(parse_qsl(body.decode(), keep_blank_values=True, errors="strict"))
    except UnicodeDecodeError:
        raise limits.not_text("The form") from None


def _name(request: HTTPConnection) -> str:
    """The cookie's name, which holds the port.

    A host's cookies go to all of its ports, and each port may be another square.
    """
    port = request.headers.get("host", "").rpartition(":")[2]
    return f"agora-{port}" if port.isascii() and port.isdigit() else "agora"
