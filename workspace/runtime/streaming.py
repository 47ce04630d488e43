"""A file as a response's body. Under ASGI, Django would read all of a plain iterator into memory first."""

import asyncio
from collections.abc import AsyncIterator
from typing import IO

CHUNK_BYTES = 2**18


async def chunks(content: IO[bytes], length: int) -> AsyncIterator[bytes]:
    """Closes the file afterwards."""
    try:
        while length and (chunk := await asyncio.to_thread(content.read, min(length, CHUNK_BYTES))):
            length -= len(chunk)
            yield chunk
    finally:
        content.close()
