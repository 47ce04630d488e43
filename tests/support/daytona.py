"""A stand-in for Daytona's v2 API, written from the SDK's source and README.

Commands really run, under a bubblewrap of its own, with the local toolset for an image.
"""

import json
import re
import shutil
import signal
import subprocess
import threading
import uuid
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from email import policy
from email.parser import BytesParser
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, urlsplit

import psutil

from tests.support.stand_ins import http_server

KEY = "stand-in-daytona-key"


class Refusal(Exception):
    def __init__(self, status, code, message="refused"):
        source = "DAYTONA_DAEMON" if code.startswith("FILE_") else "DAYTONA_API"
        self.status, self.body = status, {"code": code, "message": message, "source": source}


def now():
    return datetime.now(UTC).isoformat()


def new_id(kind):
    """A TypeID: the SDK decodes them."""
    number = uuid.uuid4().int
    return f"{kind}_" + "".join(
        "0123456789abcdefghjkmnpqrstvwxyz"[number >> at & 31] for at in range(125, -1, -5)
    )


class Daytona:
    def __init__(self, folder, toolset, bwrap):
        self.url, self.folder, self.toolset, self.bwrap = "", folder, toolset, bwrap
        self.images, self.sandboxes, self.processes = {}, {}, {}
        #: The body of each request that made a sandbox.
        self.created = []
        #: The status that a build reaches when it is waited for.
        self.builds_end = "ready"
        #: Answers requests that match a pattern with a Refusal or, for None, by hanging up.
        self.failures = {}
        self.loses_processes = False
        self.page_size = 2
        self._lock = threading.Lock()

    def answer(self, request):
        line = f"{request.command} {urlsplit(request.path).path}"
        for pattern, refusal in self.failures.items():
            if re.search(pattern, line):
                raise refusal or ConnectionAbortedError()
        request.query = parse_qs(urlsplit(request.path).query)
        box = re.match(r"\w+ /toolbox/(\w+)", line)
        if request.headers["Authorization"] != f"Bearer {f'token-{box[1]}' if box else KEY}":
            raise Refusal(401, "UNAUTHORIZED")
        if box and self._sandbox(box[1])["status"] != "running":
            raise Refusal(409, "CONFLICT", "the sandbox is not running")
        for pattern, handler in {
            r"POST /images": self.build,
            r"GET /images/(.+)": self.get_image,
            r"DELETE /images/(.+)": self.delete_image,
            r"POST /sandboxes": self.create,
            r"GET /sandboxes/search": self.search,
            r"GET /sandboxes/batch-wait": self.wait,
            r"GET /sandboxes/(\w+)": lambda request, id: self._sandbox(id),
            r"POST /sandboxes/(\w+)/start": self.start,
            r"POST /sandboxes/(\w+)/access-token": self.token,
            r"DELETE /sandboxes/(\w+)": self.delete,
            r"POST /toolbox/(\w+)/files/upload": self.upload,
            r"GET /toolbox/(\w+)/files/download": lambda request, id: self._file(request, id).read_bytes(),
            r"GET /toolbox/(\w+)/files/info": self.stat,
            r"DELETE /toolbox/(\w+)/files": lambda request, id: shutil.rmtree(self._file(request, id)),
            r"POST /toolbox/(\w+)/processes": self.execute,
            r"GET /toolbox/\w+/processes/(\w+)": lambda request, id: self._process(id),
            r"GET /toolbox/\w+/processes/(\w+)/wait": self.wait_for_process,
            r"POST /toolbox/\w+/processes/(\w+)/signals": self.signal,
        }.items():
            if match := re.fullmatch(pattern, line):
                return handler(request, *match.groups())
        raise Refusal(501, "NOT_SUPPORTED", f"the stand-in has no {line}")

    def build(self, request):
        body = json.loads(request.body)
        if body["name"] in self.images:
            raise Refusal(409, "IMAGE_NAME_TAKEN")
        self.images[body["name"]] = image = {
            **dict.fromkeys(("anonymous", "default", "deprecated", "format_outdated", "platform"), False),
            "id": new_id("img"),
            "status": "building",
            "class": "linux",
            "origin": "dockerfile",
            "format_version": 2,
            "region_id": "eu",
            "region_ids": ["eu"],
            "retention": "permanent",
            "created_at": now(),
            "updated_at": now(),
            **body,
        }
        return image

    def get_image(self, request, name):
        image = next((each for each in self.images.values() if name in (each["id"], each["name"])), None)
        if not image:
            raise Refusal(404, "IMAGE_NOT_FOUND")
        if "wait" in request.query and image["status"] == "building":
            image |= {
                "status": self.builds_end,
                "error": "step 3 failed" if self.builds_end == "failed" else None,
            }
        return image

    def delete_image(self, request, name):
        del self.images[self.get_image(request, name)["name"]]

    def create(self, request):
        body, key = json.loads(request.body), request.headers["Idempotency-Key"]
        body = {name: value for name, value in body.items() if name != "wait_seconds"}
        if self.get_image(request, body["image"])["status"] != "ready":
            raise Refusal(409, "IMAGE_NOT_READY")
        with self._lock:
            if known := next((each for each in self.sandboxes.values() if key and each["key"] == key), None):
                if known["request"] != body:
                    raise Refusal(409, "CONFLICT", "the key was used with other arguments")
                return known
            self.created.append(body)
            id = new_id("sbx")
            self.sandboxes[id] = sandbox = {
                "id": id,
                "name": body.get("name", id),
                "labels": body.get("labels", {}),
                "status": "pending",
                "class": "linux",
                "cores_max": 1,
                "cpu": 1,
                "disk_mib": 4096,
                "memory_mib": 512,
                "port_map": [],
                "region_id": "eu",
                "toolbox_proxy_url": f"{self.url}/toolbox",
                "updated_at": now(),
                "key": key,
                "request": body,
            }
        for name in ("work", "tmp"):
            (self.folder / id / name).mkdir(parents=True)
        return {**sandbox, "access_token": f"token-{id}"}

    def search(self, request):
        labels, start = json.loads(request.query["labels"][0]), int(request.query.get("cursor", [0])[0])
        found = [each for each in self.sandboxes.values() if labels.items() <= each["labels"].items()]
        end = start + self.page_size
        page = [{**each, "cursor": "c"} for each in found[start:end]]
        more = {"next_cursor": str(end)} if end < len(found) else {}
        return {"sandboxes": page, "total": len(found), "total_relation": "eq", **more}

    def wait(self, request):
        found = [each for each in list(self.sandboxes.values()) if each["id"] in request.path]
        for each in found:
            each["status"] = {"pending": "running", "booting": "running", "stopping": "stopped"}.get(
                each["status"], each["status"]
            )
        return {"sandboxes": found}

    def start(self, request, id):
        if (sandbox := self._sandbox(id))["status"] not in ("stopped", "paused"):
            raise Refusal(409, "CONFLICT")
        sandbox["status"] = "booting"
        return sandbox

    def token(self, request, id):
        return {
            "access_token": f"token-{id}",
            "token_type": "Bearer",
            "sandbox_id": id,
            "expires_at": "2099-01-01T00:00:00Z",
            "operations": [],
        }

    def delete(self, request, id):
        sandbox = self._sandbox(id)
        del self.sandboxes[id]
        shutil.rmtree(self.folder / id)
        return {**sandbox, "status": "deleting"}

    def upload(self, request, id):
        head = f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode()
        (part,) = BytesParser(policy=policy.HTTP).parsebytes(head + request.body).iter_parts()
        (path := self.folder / id / request.query["path"][0].lstrip("/")).parent.mkdir(
            parents=True, exist_ok=True
        )
        path.write_bytes(part.get_payload(decode=True))
        return {}

    def stat(self, request, id):
        path = self._file(request, id)
        return {
            "name": path.name,
            "path": request.query["path"][0],
            "size": path.stat().st_size,
            "isDir": False,
            "owner": "root",
            "group": "root",
            "mode": "-rw-r--r--",
            "permissions": "0644",
            "modTime": now(),
            "modifiedAt": now(),
        }

    def execute(self, request, id):
        body = json.loads(request.body)
        options = "--unshare-all --unshare-user --uid 1000 --gid 1000 --cap-drop ALL --proc /proc --dev /dev".split()
        if not self._sandbox(id)["request"].get("network_policy", {}).get("block_all"):
            options.append("--share-net")
        for path in ("/usr", "/bin", "/lib", "/lib64"):
            options += ["--ro-bind-try", path, path]
        for name in ("work", "tmp"):
            options += ["--bind", self.folder / id / name, f"/{name}"]
        options += ["--ro-bind", self.toolset, "/opt/descant"]
        process = subprocess.Popen([self.bwrap, *options, *body["argv"]], env={}, stdin=subprocess.DEVNULL)
        self.processes[name := new_id("proc")] = process, body
        return self._process(name)

    def wait_for_process(self, request, id):
        with suppress(subprocess.TimeoutExpired):
            self.processes[id][0].wait(int(request.query["timeoutMs"][0]) / 1000)
        record = self._process(id)
        return {name: record[name] for name in ("exitCode", "reason") if name in record} or {
            "reason": "timed_out"
        }

    def signal(self, request, id):
        """To the command alone, which must then end what it started."""
        (reaper,) = psutil.Process(self.processes[id][0].pid).children()
        reaper.children()[0].send_signal(signal.Signals[json.loads(request.body)["signal"]])

    def _sandbox(self, id):
        if id not in self.sandboxes:
            raise Refusal(404, "NOT_FOUND")
        return self.sandboxes[id]

    def _file(self, request, id):
        path = (self.folder / id / request.query["path"][0].lstrip("/")).resolve()
        if not path.is_relative_to(self.folder / id) or not path.exists():
            raise Refusal(404, "FILE_NOT_FOUND")
        return path

    def _process(self, id):
        process, body = self.processes[id]
        record = {"id": id, "createdAt": now(), "cwd": "/", "kind": "exec", "truncatedHead": False}
        record |= {"keepLogs": "on_exit_ttl", "stdin": "closed", "state": "running", **body}
        if process.poll() is None:
            return record
        end = (
            {"reason": "lost"}
            if self.loses_processes
            else {"reason": "exited", "exitCode": process.returncode}
        )
        return {**record, "state": "terminal", **end}


@contextmanager
def daytona_server(folder, toolset, bwrap):
    daytona = Daytona(folder.resolve(), toolset, bwrap)

    class Handler(BaseHTTPRequestHandler):
        def handle_any(self):
            self.body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            try:
                status, body = 200, daytona.answer(self)
            except Refusal as refusal:
                status, body = refusal.status, refusal.body
            except ConnectionAbortedError:
                return
            is_file = isinstance(body, bytes)
            data = body if is_file else b"" if body is None else json.dumps(body).encode()
            with suppress(ConnectionError):
                self.send_response(204 if body is None else status)
                self.send_header(
                    "Content-Type", "application/octet-stream" if is_file else "application/json"
                )
                self.send_header("Content-Length", str(len(data)))
                self.end_headers()
                self.wfile.write(data)

        do_GET = do_POST = do_DELETE = handle_any

        def log_message(self, *arguments):
            pass

    try:
        with http_server(Handler) as server:
            daytona.url = server.url
            yield daytona
    finally:
        for process, _ in daytona.processes.values():
            process.wait()
