"""A server on loopback that stands in for every host."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import requests


@dataclass(frozen=True)
class Answer:
    body: bytes = b""
    status: int = 200
    length: int | str | None = "true"
    """The length that is announced."""
    location: str = ""


def json_answer(value):
    return Answer(json.dumps(value).encode())


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = f"https:/{self.path}"
        self.server.asked.append(url)
        queue = self.server.answers.get(url, [Answer(status=404)])
        answer = queue.pop(0) if len(queue) > 1 else queue[0]
        self.send_response(answer.status)
        if answer.length is not None:
            length = len(answer.body) if answer.length == "true" else answer.length
            self.send_header("Content-Length", str(length))
        if answer.location:
            self.send_header("Location", answer.location)
        self.end_headers()
        self.wfile.write(answer.body)

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(monkeypatch):
    """Set `answers[url]` to a list of answers, whose last is repeated. `asked` lists requests."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    server.answers, server.asked = {}, []
    send = requests.adapters.HTTPAdapter.send

    def send_here(adapter, request, **options):
        request.url = f"http://127.0.0.1:{server.server_port}/{request.url.partition('://')[2]}"
        return send(adapter, request, **options | {"proxies": {}})

    monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", send_here)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    with server:
        try:
            yield server
        finally:
            server.shutdown()
