"""The database, from code on the event loop."""

import asyncio
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from workspace.db.statements import release_connection

P = ParamSpec("P")
T = TypeVar("T")


async def in_thread(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Run code that uses the database, and hand the connection back."""

    def run() -> T:
        try:
            return function(*args, **kwargs)
        finally:
            release_connection()

    return await asyncio.to_thread(run)
