"""Who may use the service: holders of its token or, without one, programs on this machine."""

import hmac
import os
import re
from ipaddress import ip_address

from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from sightread.errors import UsageError

TOKEN_VARIABLE = "SIGHTREAD_TOKEN"


def configured_token() -> str | None:
    """The token in the environment, without the line break that a secret's file may end in."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not (token.isascii() and token.isprintable()):
        raise UsageError(f"{TOKEN_VARIABLE} goes into a header, so it must be printable ASCII.")
    return token or None


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def arrived_on_loopback(scope: Scope) -> bool:
    return is_loopback((scope.get("server") or [""])[0])


def token_refusal(token: str | None, offered: str | None, scope: Scope) -> str | None:
    """Why a request is refused, if it is. With no token set, it must have arrived on loopback."""
    if not token:
        return (
            None
            if arrived_on_loopback(scope)
            else f"Set {TOKEN_VARIABLE} to serve beyond loopback."
        )
    if not offered:
        return "The token is missing."
    return None if hmac.compare_digest(token.encode(), offered.encode()) else "The token is wrong."


def _is_foreign(headers: Headers) -> bool:
    """Whether a request names another host, or comes from a page of another site."""
    host = headers.get("host", "localhost").lower()
    origin = headers.get("origin", f"http://{host}").lower()
    name = re.sub(r":\d+$", "", host).strip("[]")
    return not is_loopback(name) or origin.partition("://")[2] != host


class SameOriginOnly:
    """Middleware for a service with no token, which any web page could otherwise reach.

    A page's request to loopback has the page's `Origin` or, after DNS rebinding, its `Host`.
    """

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self.app
        if (
            scope["type"] == "http"
            and arrived_on_loopback(scope)
            and _is_foreign(Headers(scope=scope))
        ):
            cause = f"Set {TOKEN_VARIABLE} to serve under another host name, or to another site."
            app = JSONResponse({"detail": cause}, 403)
        await app(scope, receive, send)
