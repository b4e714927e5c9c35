"""Serves the page and its API. It changes nothing, so it answers only GET."""

import hashlib
import hmac
import ipaddress
import socket
import socketserver
import sqlite3
import sys
import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

import msgspec

from monitor.core.errors import InputError
from monitor.hub.api import Api
from monitor.store import History

SHORTEST_TOKEN = 8
MOST_CLIENTS = 64
"""Connections at one time. A further one is closed."""

_PAGE = Path(__file__).with_name("page")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_OPEN_TO_ALL = ("/hub.css", "/icon.svg")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
_COOKIE_S = 365 * 86400


class WebServer(socketserver.ThreadingTCPServer):
    """It listens once it is made, and answers after `start`."""

    daemon_threads = allow_reuse_address = True
    request_queue_size = MOST_CLIENTS
    is_closed = False
    api: Api
    open_history: Callable[[], History]

    def __init__(self, host: str, port: int, token: str | None) -> None:
        if token is not None and len(token) < SHORTEST_TOKEN:
            raise InputError(f"The token is too short. Give at least {SHORTEST_TOKEN} characters.")
        try:
            self.address_family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
            if not (token or _is_loopback(str(address[0]))):
                raise InputError(
                    f"Other machines can reach {host}, so the page needs a token. "
                    "Give one in BANDWATCH_HUB_TOKEN or with --token, such as that from `openssl rand -hex 16`."
                )
            super().__init__(address, _Handler)  # type: ignore[arg-type]
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", None) or "that is no address"
            raise InputError(f"Cannot serve on {host}:{port}: {cause}. Give another --port or --bind.") from None
        self.token, self.port = token, self.server_address[1]
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self.port}/"
        self.files = {f"/{path.relative_to(_PAGE)}": path for path in _PAGE.rglob("*") if path.suffix in _TYPES}
        self._places = threading.Semaphore(MOST_CLIENTS)
        self._thread = threading.Thread(target=self.serve_forever, args=(0.1,), name="web", daemon=True)

    def start(self, api: Api, open_history: Callable[[], History]) -> None:
        self.api, self.open_history = api, open_history
        self._thread.start()

    def close(self) -> None:
        self.is_closed = True
        if self._thread.is_alive():
            self.shutdown()
        self.server_close()

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return self._places.acquire(blocking=False)

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            super().finish_request(request, client_address)
        finally:
            self._places.release()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    """One connection, which has a reader of the store to itself."""

    server: WebServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 15
    _history: History | None = None

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        given, server = parse_qs(query.replace("%00", "")), self.server
        if server.is_closed:
            self.close_connection = True
        elif not server.token and not self._is_addressed_to_loopback():
            self._send_json(HTTPStatus.FORBIDDEN, {"error": "Under that name, the hub needs a --token."})
        elif server.token and path not in _OPEN_TO_ALL and not self._has_token(server.token, given):
            if path.startswith("/api/"):
                self._send_json(HTTPStatus.UNAUTHORIZED, {"error": "Send the header Authorization: Bearer TOKEN."})
            else:
                self._send_file(HTTPStatus.UNAUTHORIZED, server.files["/token.html"])
        elif path.startswith("/api/"):
            self._send_json(*self._answer(path.removeprefix("/api/"), given))
        elif server.token and "token" in given:
            cookie = f"{self._cookie(server.token)}; Max-Age={_COOKIE_S}; HttpOnly; SameSite=Lax"
            self._send_file(HTTPStatus.OK, server.files["/index.html"], {"Set-Cookie": cookie})
        elif file := server.files.get("/index.html" if path == "/" else path):
            self._send_file(HTTPStatus.OK, file)
        else:
            self._send_json(HTTPStatus.NOT_FOUND, {"error": "There is no such page."})

    def finish(self) -> None:
        self._close_history()
        super().finish()

    def log_message(self, format: str, *args: object) -> None:
        """A request's line may hold the token."""

    def _answer(self, name: str, given: dict[str, list[str]]) -> tuple[HTTPStatus, object]:
        try:
            found = self.server.api.answer(name, given, self._open_history)
        except (InputError, sqlite3.Error) as error:
            self._close_history()
            is_the_store = isinstance(error, sqlite3.Error) or isinstance(error.__context__, sqlite3.Error)
            return HTTPStatus.SERVICE_UNAVAILABLE if is_the_store else HTTPStatus.BAD_REQUEST, {"error": str(error)}
        return (HTTPStatus.NOT_FOUND, {"error": "There is no such thing."}) if found is None else (HTTPStatus.OK, found)

    def _is_addressed_to_loopback(self) -> bool:
        """Otherwise a web site could point its own name at this machine, and read the hub through a browser."""
        try:
            host = urlsplit(f"//{self.headers.get('Host', 'localhost')}").hostname or ""
        except ValueError:
            return False
        return host == "localhost" or _is_loopback(host)

    def _has_token(self, token: str, given: dict[str, list[str]]) -> bool:
        bearer = self.headers.get("Authorization", "").removeprefix("Bearer ")
        offered = [(each, token) for each in (bearer, *given.get("token", ()))]
        offered += [(each, self._cookie(token)) for each in self.headers.get("Cookie", "").split(";")]
        return any(hmac.compare_digest(text.strip().encode(), wanted.encode()) for text, wanted in offered)

    def _cookie(self, token: str) -> str:
        """A browser shares cookies among the ports of one host."""
        return f"bandwatch-{self.server.port}={hashlib.sha256(f'cookie {token}'.encode()).hexdigest()}"

    def _open_history(self) -> History:
        self._history = self._history or self.server.open_history()
        return self._history

    def _close_history(self) -> None:
        if self._history:
            self._history.close()
        self._history = None

    def _send_json(self, status: HTTPStatus, content: object) -> None:
        self._send(status, "application/json", msgspec.json.encode(content), {})

    def _send_file(self, status: HTTPStatus, path: Path, headers: dict[str, str] | None = None) -> None:
        self._send(status, f"{_TYPES[path.suffix]}; charset=utf-8", path.read_bytes(), headers or {})

    def _send(self, status: HTTPStatus, content_type: str, body: bytes, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in (_HEADERS | headers | {"Content-Type": content_type, "Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)


def _is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address).is_loopback
    except ValueError:
        return False
