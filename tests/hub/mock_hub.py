"""A Hugging Face hub on loopback, with one repository, a second host for large files, and scripted faults."""

import hashlib
import json
import ssl
import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs, quote, unquote, urlsplit

REPOSITORY = "owner/tiny"


@dataclass(frozen=True)
class Request:
    host: str  # "hub" or "cdn"
    method: str
    path: str
    query: dict[str, list[str]]
    headers: dict[str, str]  # names in lower case

    @property
    def offset(self) -> int:
        return int(self.headers.get("range", "bytes=0-").removeprefix("bytes=").split("-")[0])


@dataclass(frozen=True)
class Reply:
    status: int = 200
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    cut_after: int | None = None  # bytes of the body to send before the connection drops
    hang: bool = False  # in place of dropping it, go silent


# Turns the right reply into the one to send.
Fault = Callable[[Reply], Reply]


def is_large(path: str) -> bool:
    return path.lower().endswith((".gguf", ".safetensors"))


def etag(path: str, content: bytes) -> str:
    if is_large(path):
        return hashlib.sha256(content).hexdigest()
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def as_json(value: Any) -> Reply:
    return Reply(body=json.dumps(value).encode(), headers={"Content-Type": "application/json"})


def refusal(status: int, code: str = "", message: str = "") -> Reply:
    challenge = {"WWW-Authenticate": 'Bearer realm="Authentication required"'} if status == 401 else {}
    return replace(as_json({"error": message}), status=status, headers={"X-Error-Code": code} | challenge)


class MockHub:
    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        self.files: dict[str, bytes] = {}
        self.page_size = 1000
        self.listed: dict[str, dict[str, Any]] = {}  # by path: fields that replace the true ones
        # By a file's path, "revision" or "tree". Each request for it uses up the first.
        self.faults: defaultdict[str, list[Fault]] = defaultdict(list)
        self.intercept: Callable[[Request], Reply | None] = lambda request: None
        self.requests: list[Request] = []
        self.transfers: list[tuple[str, int]] = []  # the path and offset of each GET of content
        self._stopped = threading.Event()
        self._servers: list[ThreadingHTTPServer] = []
        self.url = self._listen("hub", tls)
        self.cdn_url = self._listen("cdn", tls)

    @property
    def commit(self) -> str:
        return hashlib.sha1(
            repr([(path, etag(path, data)) for path, data in self.files.items()]).encode()
        ).hexdigest()

    @property
    def downloaded(self) -> list[str]:
        return sorted(path for path, _ in self.transfers)

    def forget_requests(self) -> None:
        self.requests.clear()
        self.transfers.clear()

    def stop(self) -> None:
        self._stopped.set()
        while self._servers:
            server = self._servers.pop()
            server.shutdown()
            server.server_close()

    def _answer(self, request: Request) -> Reply:
        self.requests.append(request)
        if reply := self.intercept(request):
            return reply
        api = f"/api/models/{REPOSITORY}"
        if request.host == "cdn":
            return self._content(request, request.path.removeprefix("/signed/"))
        if request.path == f"{api}/revision/main":
            return self._with_fault("revision", as_json({"id": REPOSITORY, "sha": self.commit}))
        if request.path == f"{api}/tree/{self.commit}":
            return self._with_fault("tree", self._listing(request))
        if request.path.startswith(f"/{REPOSITORY}/resolve/"):
            return self._resolve(request, *request.path.split("/", 5)[4:])
        return refusal(401, message="Invalid username or password.")

    def _with_fault(self, subject: str, reply: Reply) -> Reply:
        return self.faults[subject].pop(0)(reply) if self.faults[subject] else reply

    def _listing(self, request: Request) -> Reply:
        entries: list[dict[str, Any]] = [{"type": "directory", "path": "folder", "size": 0, "oid": "0" * 40}]
        for path, content in sorted(self.files.items()):
            facts = {"size": len(content), "oid": etag(path, content)} | self.listed.get(path, {})
            if is_large(path):  # the outer id is then that of git's pointer to the file
                facts = {"size": facts["size"], "oid": "1" * 40, "lfs": facts | {"pointerSize": 134}}
            if "/" not in path or "recursive" in request.query:
                entries.append({"type": "file", "path": path} | facts)
        start = int(request.query.get("cursor", ["0"])[0])
        end = start + self.page_size
        reply = as_json(entries[start:end])
        if end < len(entries):
            reply.headers["Link"] = f'<{self.url}{request.path}?recursive=true&cursor={end}>; rel="next"'
        return reply

    def _resolve(self, request: Request, revision: str, path: str) -> Reply:
        if revision not in ("main", self.commit):
            return refusal(404, "RevisionNotFound")
        if path not in self.files:
            return refusal(404, "EntryNotFound", "Entry not found")
        tag = f'"{etag(path, self.files[path])}"'
        if not is_large(path):
            reply = self._content(request, path)
            return replace(reply, headers=reply.headers | {"X-Repo-Commit": self.commit, "ETag": tag})
        headers = {
            "Location": f"{self.cdn_url}/signed/{quote(path)}",
            "X-Repo-Commit": self.commit,
            "X-Linked-ETag": tag,
            "X-Linked-Size": str(len(self.files[path])),
        }
        return Reply(302, b"Found", headers)

    def _content(self, request: Request, path: str) -> Reply:
        content = self.files[path]
        if request.method == "HEAD":
            return Reply(body=content)
        self.transfers.append((path, request.offset))
        if not request.offset:
            return self._with_fault(path, Reply(body=content))
        span = f"bytes {request.offset}-{len(content) - 1}/{len(content)}"
        return self._with_fault(path, Reply(206, content[request.offset :], {"Content-Range": span}))

    def _listen(self, host: str, tls: ssl.SSLContext | None) -> str:
        hub = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                url = urlsplit(self.path)
                headers = {name.lower(): value for name, value in self.headers.items()}
                reply = hub._answer(
                    Request(host, self.command, unquote(url.path), parse_qs(url.query), headers)
                )
                with suppress(OSError):  # the client may have gone
                    self.send_response(reply.status)
                    for name, value in ({"Content-Length": str(len(reply.body))} | reply.headers).items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(b"" if self.command == "HEAD" else reply.body[: reply.cut_after])
                if reply.hang:
                    hub._stopped.wait()

            do_HEAD = do_GET

            def log_message(self, format: str, *args: Any) -> None:
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        self._servers.append(server)
        return f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
