"""A stand-in for Replicate that enforces its documented rules. A prediction runs until a test ends it."""

import base64
import json
import re
from contextlib import contextmanager, suppress
from email.parser import BytesParser
from http.server import BaseHTTPRequestHandler

from tests.support.stand_ins import http_server

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
MP4 = b"\x00\x00\x00\x18ftypmp42\x00\x00\x00\x00mp42isom" + bytes(64)
VERSION = "ab" * 32
#: Each model's required inputs, and its optional ones.
MODELS = {
    "black-forest-labs/flux-schnell": ({"prompt"}, {"aspect_ratio"}),
    "black-forest-labs/flux-kontext-pro": ({"prompt", "input_image"}, set()),
    "wan-video/wan-2.2-t2v-fast": ({"prompt"}, {"aspect_ratio"}),
    VERSION: ({"prompt"}, set()),
}


class Replicate:
    token = "r8_stand_in_token"

    def __init__(self):
        self.url = ""
        self.predictions, self.files, self.delivered = [], [], {}
        #: (method, path, the Authorization header) of every request.
        self.requests = []
        #: (status, body, headers) to answer the next requests with, whatever they are.
        self.faults = []
        #: Called once a prediction exists, and before the answer. If it returns true, the line is cut.
        self.on_create = lambda prediction: False

    def deliver(self, content):
        self.delivered[path := f"/delivery/{len(self.delivered)}/out"] = content
        return self.url + path

    def succeed(self, prediction, content=PNG):
        prediction.update(output=[self.deliver(content)], status="succeeded")

    def answer(self, method, path, headers, body):
        self.requests.append((method, path, headers["Authorization"]))
        if self.faults:
            return self.faults.pop(0)
        if path.startswith("/delivery/"):
            return (200, self.delivered[path], {}) if path in self.delivered else (404, b"", {})
        if headers["Authorization"] != f"Bearer {self.token}":
            return 401, {"detail": f"You did not pass a valid token: {headers['Authorization']}"}, {}
        if (method, path) == ("POST", "/v1/files"):
            return self._store(headers, body)
        if method == "POST" and (match := re.fullmatch(r"/v1/(?:models/(.+)/)?predictions", path)):
            return self._create(match[1], headers, json.loads(body))
        match = re.fullmatch(r"/v1/predictions/p(\d+)(/cancel)?", path)
        if not match or int(match[1]) >= len(self.predictions) or bool(match[2]) != (method == "POST"):
            return 404, {"detail": "Not found."}, {}
        prediction = self.predictions[int(match[1])]
        if match[2] and prediction["status"] in ("starting", "processing"):
            prediction["status"] = "canceled"
        return 200, prediction, {}

    def _store(self, headers, body):
        form = BytesParser().parsebytes(f"Content-Type: {headers['Content-Type']}\r\n\r\n".encode() + body)
        for part in form.walk():
            if part.get_param("name", header="content-disposition") == "content":
                self.files.append(part.get_payload(decode=True))
                return 201, {"urls": {"get": f"{self.url}/v1/files/{len(self.files)}"}}, {}
        return 400, {"detail": "Missing content"}, {}

    def _create(self, model, headers, body):
        if (model := model or body.get("version")) not in MODELS:
            return 404, {"detail": "The requested resource could not be found."}, {}
        (required, optional), inputs = MODELS[model], body["input"]
        deadline = re.fullmatch(r"(\d+)s?", headers["Cancel-After"] or "5")
        if not (required <= inputs.keys() <= required | optional and deadline and int(deadline[1]) >= 5):
            return 422, {"detail": "Input validation failed"}, {}
        prediction = {
            "id": f"p{len(self.predictions)}",
            "model": model,
            "input": inputs,
            "status": "starting",
        }
        self.predictions.append(prediction)
        return None if self.on_create(prediction) else (201, prediction, {})


@contextmanager
def replicate_server():
    """Its `url` is the operator's `base_url`."""
    replicate = Replicate()

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            if answer := replicate.answer(self.command, self.path, self.headers, body):
                status, content, headers = answer
                with suppress(ConnectionError):  # The caller was killed.
                    self.send_response(status)
                    for pair in headers.items():
                        self.send_header(*pair)
                    self.end_headers()
                    self.wfile.write(content if isinstance(content, bytes) else json.dumps(content).encode())

        do_GET = do_POST = respond

        def log_message(self, *arguments):
            pass

    with http_server(Handler) as server:
        replicate.url = server.url
        yield replicate
