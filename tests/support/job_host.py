"""A host product on FastAPI. It verifies identities with the lines that the docs show, and has its own permissions."""

import re
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import jwt
from fastapi import Depends, FastAPI, Header, HTTPException, Query, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response, StreamingResponse
from pydantic import BaseModel, Field

from config.ops.demo.crm import in_background
from tests.support.stand_ins import Holdable

DOCS = Path(__file__).parents[2] / "docs" / "openapi.md"
MONDAY = "2027-03-01T09:00:00+01:00"
RISKS = {"listJobs": "read", "getJob": "read", "moveJob": "medium", "createJob": "medium"}


class Site(BaseModel):
    town: str


class Step(BaseModel):
    name: str
    steps: list["Step"] = []


class NewJob(BaseModel):
    title: str = Field(max_length=80)
    priority: Literal["low", "high"] | None = None
    starts_at: datetime | None
    site: Site | None = None
    steps: list[Step] = []


class Move(BaseModel):
    starts_at: datetime
    notify_customer: bool = False


def _endless():
    for _ in range(1600):
        yield b" " * 65536


#: Ways to answer wrongly, by name.
FAULTS = {
    "429": lambda: Response('{"detail": "Slow down."}', 429, {"Retry-After": "0"}),
    "500": lambda: Response("Internal Server Error", 500),
    "303": lambda: RedirectResponse("/elsewhere", 303),
    "307": lambda: RedirectResponse("/elsewhere", 307),
    "html": lambda: HTMLResponse("<html>Please sign in</html>"),
    "huge": lambda: StreamingResponse(_endless(), media_type="application/json"),
    "202": lambda: Response('{"queued": true}', 202),
}


class Host(Holdable):
    def __init__(self):
        self.url = ""
        #: Turns the header into claims. See `trust`.
        self.verify = lambda token: jwt.decode(token, options={"verify_signature": False})
        self.reset()
        self.app = self._app()

    def reset(self):
        self.jobs = {
            "J-2437": {
                "id": "J-2437",
                "owner": "tess@elm.example",
                "starts_at": MONDAY,
                "total_cents": 18500,
            },
            "J-2438": {"id": "J-2438", "owner": "omar@elm.example", "starts_at": MONDAY, "total_cents": 9900},
        }
        #: Every request as it came, and (job, claims) for each move that was made.
        self.requests, self.moves = [], []
        #: The next requests are answered with these.
        self.faults = []
        return self

    def trust(self, descant_url):
        [lines] = re.findall(r"```python\n(.*?)```", DOCS.read_text(), re.DOTALL)
        exec(lines, names := {"DESCANT_URL": descant_url, "API_URL": self.url})
        self.verify = names["asker_of"]

    def declaration(self, **more):
        listed = {"risks": RISKS, "shows": {"moveJob": "getJob"}, "identity": True}
        return {
            "description": "Jobs.",
            "openapi": f"{self.url}/openapi.json",
            "url": self.url,
            **listed,
            **more,
        }

    async def __call__(self, scope, receive, send):
        if scope["type"] == "http" and scope["path"] != "/openapi.json":
            self.requests.append(Request(scope))
            if self.faults:
                return await FAULTS[self.faults.pop(0)]()(scope, receive, send)
        return await self.app(scope, receive, send)

    def _app(self):
        app = FastAPI()

        def asker(descant_identity: Annotated[str, Header()]):
            try:
                return self.verify(descant_identity)
            except jwt.PyJWTError:
                raise HTTPException(401, "Who are you?") from None

        Asker = Annotated[dict, Depends(asker)]

        def job_of(who, job_id):
            if job_id not in self.jobs:
                raise HTTPException(404, "There is no such job.")
            if who["group"] and self.jobs[job_id]["owner"] != who["sub"]:
                raise HTTPException(403, "That job is another technician's.")
            return self.jobs[job_id]

        @app.get("/jobs", operation_id="listJobs")
        def list_jobs(
            who: Asker,
            search: str | None = None,
            tags: Annotated[list[str] | None, Query()] = None,
            x_region: Annotated[str | None, Header()] = None,
        ):
            return {"count": 57, "next": "?page=2", "results": list(self.jobs.values())}

        @app.get("/jobs/{job_id}", operation_id="getJob")
        def get_job(who: Asker, job_id: str):
            return job_of(who, job_id)

        @app.post("/jobs", operation_id="createJob")
        def create_job(who: Asker, job: NewJob, request: Request):
            return {"title": job.title, "seen": dict(request.headers)}

        @app.post("/jobs/{job_id}/move", operation_id="moveJob", summary="Move a job")
        async def move_job(who: Asker, job_id: str, move: Move, idempotency_key: Annotated[str, Header()]):
            (job := job_of(who, job_id))["starts_at"] = move.starts_at.isoformat()
            self.moves.append((job_id, who))
            await self.wait_while_held()
            return job

        @app.delete("/jobs/{job_id}", operation_id="deleteJob")
        def delete_job(who: Asker, job_id: str):
            del self.jobs[job_id]

        return app


@contextmanager
def job_host():
    with in_background(host := Host()) as host.url:
        yield host
