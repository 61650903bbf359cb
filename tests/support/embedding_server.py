"""A scripted embedding server, to which a few pairs of words mean the same."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

TOPICS = (("car", "automobile"), ("dog", "puppy"), ("rain", "drizzle"))


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append((self.path, self.headers["Authorization"], body["model"]))
        status = 500 if len(server.texts) >= server.capacity else server.status
        refusal = None
        if max(map(len, body["input"])) > server.longest or len(body["input"]) > server.largest_batch:
            status, refusal = server.too_long
        if retry_after := server.waits and server.waits.pop(0):
            status = 429
        vectors = [
            [sum(word in text.split() for word in topic) for topic in TOPICS] + server.padding
            for text in body["input"]
        ]
        data = [{"index": index, "embedding": vector} for index, vector in enumerate(vectors)][::-1]
        for item in data:
            if item["index"] in server.unnumbered:
                del item["index"]
        answer = (
            refusal
            or server.answer
            or ({"embeddings": vectors} if self.path == "/api/embed" else {"data": data})
        )
        with server.change:
            server.texts += body["input"] if status == 200 else []
            server.change.notify_all()
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        if retry_after:
            self.send_header("Retry-After", retry_after)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


@contextmanager
def embedding_server():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.texts, server.change = [], [], threading.Condition()
        server.status, server.capacity, server.answer, server.padding = 200, 10_000, None, [0]
        server.longest, server.largest_batch, server.too_long = 1000, 100, (413, None)
        server.waits, server.unnumbered = [], ()
        server.url = f"http://127.0.0.1:{server.server_port}"
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
