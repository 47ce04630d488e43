"""The demo's host application: a diary of viewings, with an API that diary.openapi.yaml describes.

It shows the host's side. It learns who is asking from `Descant-Identity`, and applies its own permissions.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

import jwt
import psycopg
from django.db import connection
from psycopg.rows import dict_row
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from config.ops.demo.company import AGENCIES, Record
from config.ops.demo.crm import in_background
from workspace.keys import signing

_VIEWINGS = """
    SELECT v.id, l.name AS lead, p.name AS property, v.scheduled_at
    FROM viewings v JOIN leads l ON l.id = v.lead_id JOIN properties p ON p.id = l.property_id
    WHERE p.agency_id = %(agency)s AND (%(all)s OR p.id = ANY(%(properties)s)) AND v.outcome = 'booked'
    ORDER BY v.scheduled_at, v.id
"""


@contextmanager
def serving(database_url: str, port: int = 0) -> Iterator[str]:
    """Yields the API's URL."""
    diary = _Diary(database_url)
    routes = [
        Route("/viewings", diary.upcoming),
        Route("/viewings/{viewing_id:int}", diary.one),
        Route("/viewings/{viewing_id:int}/move", diary.move, methods=["POST"]),
    ]
    with in_background(Starlette(routes=routes), port) as diary.url:
        yield diary.url


class _Diary:
    def __init__(self, database_url: str) -> None:
        self._database_url, self.url = database_url, ""

    def upcoming(self, request: Request) -> JSONResponse:
        return JSONResponse(self._visible(request)[:20])

    def one(self, request: Request) -> JSONResponse:
        return JSONResponse(self._named(request))

    async def move(self, request: Request) -> JSONResponse:
        when = datetime.fromisoformat((await request.json())["scheduled_at"])
        return JSONResponse(await run_in_threadpool(self._moved, request, when))

    def _moved(self, request: Request, when: datetime) -> Record:
        viewing = self._named(request)
        if when < datetime.now(UTC):
            raise HTTPException(422, "A viewing can't be moved into the past.")
        with psycopg.connect(self._database_url) as database:
            database.execute("UPDATE viewings SET scheduled_at = %s WHERE id = %s", [when, viewing["id"]])
        return self._named(request)

    def _named(self, request: Request) -> Record:
        for viewing in self._visible(request):
            if viewing["id"] == request.path_params["viewing_id"]:
                return viewing
        raise HTTPException(404, "You have no booked viewing with that id.")

    def _visible(self, request: Request) -> list[Record]:
        asker = self._asker(request)
        agency = next((each for each in AGENCIES if each.slug == asker["tenant"]), None)
        if not agency:
            raise HTTPException(403, "Your agency has no diary.")
        rights = {"all": not asker["group"], "properties": asker["attributes"].get("properties", [])}
        with psycopg.connect(self._database_url, row_factory=dict_row) as database:
            rows = database.execute(_VIEWINGS, {"agency": agency.id, **rights}).fetchall()
        zone = ZoneInfo(agency.timezone)
        return [row | {"scheduled_at": row["scheduled_at"].astimezone(zone).isoformat()} for row in rows]

    def _asker(self, request: Request) -> dict[str, Any]:
        token = request.headers.get("Descant-Identity", "")
        # A real host fetches these from /.well-known/jwks.json. `demo --ask` runs no web server.
        keys = jwt.PyJWKSet.from_dict(signing.key_set())
        connection.close()
        try:
            key = keys[jwt.get_unverified_header(token)["kid"]]
            return dict(jwt.decode(token, key, [signing.ALGORITHM], audience=self.url))
        except (jwt.PyJWTError, KeyError):
            raise HTTPException(401, "Descant-Identity is missing or not valid.") from None
