"""A model server on loopback that speaks as much of vLLM's API as the harnesses use."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"prompt_tokens": 100, "completion_tokens": 100, "total_tokens": 200}


class Handler(BaseHTTPRequestHandler):
    def respond(self, body, status=200):
        content = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def do_GET(self):
        if self.path == "/tokenizer_info" and self.server.encode:
            self.respond({"eos_token": None})
        elif self.path == "/v1/models":
            self.respond({"data": [{"id": "adapter"}]})
        else:
            self.respond({}, 404)

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/tokenize":
            self.respond({"tokens": self.server.encode(request["prompt"])})
            return
        self.server.requests.append(request)
        text, finish_reason = self.server.reply(request)
        message = {"role": "assistant", "content": text}
        choice = {"index": 0, "text": text, "message": message, "finish_reason": finish_reason}
        self.respond({"id": "1", "created": 0, "model": "m", "choices": [choice], "usage": USAGE})

    def log_message(self, *arguments):
        pass


@contextmanager
def model_server(reply, encode=None):
    """Yield a server, whose `url` ends in "/v1" and whose `requests` are those for a reply.

    `reply(request)` gives a text and its finish reason. With `encode`, it serves a tokenizer too.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.reply = reply
        server.encode = encode
        server.requests = []
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
