"""The chat page, the widget, the console and their files."""

import hashlib
import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from pydantic import Field, field_validator

from errata import limits
from errata.access.signing import sign
from errata.errors import NotFound
from errata.records.base import new_token
from errata.settings import Settings
from errata_functions.http.call import COOKIE, Call
from errata_functions.http.fields import Body, Reply
from errata_functions.http.routes import Response, Routes
from errata_functions.markdown import Element, tree_of

routes = Routes()
WEB = Path(__file__).parents[1] / "web"
_TYPES = {".css": "text/css", ".html": "text/html", ".js": "text/javascript", ".svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    # With no policy allowed, the browser refuses innerHTML and its like altogether.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {"Cross-Origin-Opener-Policy": "same-origin", "Referrer-Policy": "same-origin"}


class _Site(NamedTuple):
    files: dict[str, str]
    release: str  # a hash of the files, so that browsers can keep them for good and never mix two deployments


class MarkdownBody(Body):
    texts: list[str] = Field(max_length=100, description=f"At most {limits.ANSWER_CHARS} characters in all.")

    @field_validator("texts")
    @classmethod
    def _fit(cls, texts: list[str]) -> list[str]:
        if sum(map(len, texts)) > limits.ANSWER_CHARS:
            raise ValueError(f"must hold at most {limits.ANSWER_CHARS} characters in all")
        return texts


class Parsed(Reply):
    trees: list[list[Element | str]] = Field(description="For each text, its elements and pieces of text.")


@routes.get("/", "open")
def chat_page(call: Call) -> Response:
    """The chat page."""
    return _page(call, "chat.html", "chat")


@routes.get("/widget", "open")
def widget_page(call: Call) -> Response:
    """The chat page as /widget.js frames it. Browsers show it only inside the allowed origins."""
    return _page(call, "chat.html", "widget", _hosts(call.ports.settings))


@routes.get("/widget.js", "open")
def widget_script(call: Call) -> Response:
    """The script that gives a site on an allowed origin the chat."""
    script = _site().files["widget/widget.js"].replace("(HOSTS)", f"({json.dumps(_hosts(call.ports.settings))})")
    return _response("widget.js", script, "public, max-age=300")


@routes.get("/admin", "open")
def console_page(call: Call) -> Response:
    """The console. It holds no data until someone signs in."""
    return _page(call, "console.html", "console")


@routes.get("/static/{release}/{folder}/{name}", "open")
def static_file(call: Call, release: str, folder: str, name: str) -> Response:
    """A script, style sheet or icon of the pages."""
    site, path = _site(), f"{folder}/{name}"
    if release != site.release or path not in site.files:
        raise NotFound("No such file in this release; reload the page.")
    return _response(path, site.files[path], "public, max-age=31536000, immutable")


@routes.post("/markdown", "anyone")
def parse_markdown(call: Call, body: MarkdownBody) -> Parsed:
    """Parse Markdown as the pages show it. HTML stays text, and links lead only to the web or to mail."""
    return Parsed(trees=[tree_of(text) for text in body.texts])


def _hosts(settings: Settings) -> list[str]:
    """The widget's users are visitors, so without public access it runs nowhere."""
    return list(settings.allowed_origins) if settings.public_access else []


def _page(call: Call, name: str, role: str, framed_by: Sequence[str] = ()) -> Response:
    """On AWS each request is a function's call, so a page brings along what it would have to ask for."""
    site = _site()
    icon = site.files["common/icon.svg"]
    access = "public" if call.ports.settings.public_access else "closed"
    visitor = sign(call.ports.secrets, COOKIE, new_token()) if role == "widget" else ""
    page = site.files[name].format(release=site.release, page=role, icon=icon, access=access, visitor=visitor)
    return _response(name, page, "no-cache", framed_by)


def _response(path: str, text: str, caching: str, framed_by: Sequence[str] = ()) -> Response:
    ancestors = " ".join(framed_by) or "'none'"
    policy = "; ".join([*_POLICY, f"frame-ancestors {ancestors}"])
    headers = _HEADERS | {"Content-Security-Policy": policy, "Cache-Control": caching}
    return Response(200, f"{_TYPES[Path(path).suffix]}; charset=utf-8", text, headers)


@cache
def _site() -> _Site:
    paths = sorted(path for path in WEB.rglob("*") if path.suffix in _TYPES and not path.name.startswith("."))
    files = {path.relative_to(WEB).as_posix(): path.read_text(encoding="utf-8") for path in paths}
    for own in ("chat/chat.css", "console/console.css"):
        files[own] = files["common/common.css"] + files[own]
    return _Site(files, hashlib.sha256(repr(files).encode()).hexdigest()[:12])
