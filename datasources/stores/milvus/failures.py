"""Says whose fault a driver's error is. Milvus quotes the whole filter, so its words are never passed on."""

import grpc

from datasources.stores.errors import QueryFailed, StoreError, Unavailable
from datasources.stores.milvus.driver import MilvusException

_CONNECT_FAILED = 2
#: Milvus Lite's code and the server's.
_BAD_REQUEST = {6, 1100}


class NotLoaded(Unavailable):
    pass


class Forbidden(Unavailable):
    pass


class Missing(Unavailable):
    pass


class Disconnected(Unavailable):
    pass


class ReplyTooLarge(QueryFailed):
    pass


def translate(error: Exception, where: str) -> StoreError:
    causes: list[BaseException] = [error]
    while (cause := causes[-1].__cause__) and cause not in causes:
        causes.append(cause)
    statuses = {cause.code() for cause in causes if isinstance(cause, grpc.RpcError)}
    codes = {cause.code for cause in causes if isinstance(cause, MilvusException)}
    if grpc.StatusCode.UNAUTHENTICATED in statuses:
        return Unavailable(f"Milvus at {where} rejected the source's user or password.")
    if grpc.StatusCode.PERMISSION_DENIED in statuses:
        return Forbidden("The source's Milvus user is not allowed to read this collection.")
    if grpc.StatusCode.RESOURCE_EXHAUSTED in statuses:
        return ReplyTooLarge("The result is too large. Ask for fewer fields.")
    if statuses or _CONNECT_FAILED in codes or not codes:
        return Disconnected(f"Milvus at {where} is unreachable.")
    if codes & _BAD_REQUEST:
        return QueryFailed(
            "Milvus rejected the query. Check that each value suits its field's type, and try a simpler filter: "
            "not every server has `%`, phrase_match, or more than one arithmetic operation on a field."
        )
    if 101 in codes:
        return NotLoaded(
            "The collection is not loaded. The operator must load it in Milvus (load_collection)."
        )
    if 100 in codes:
        return Missing(f"The collection does not exist in Milvus at {where}.")
    code = getattr(error, "code", 0)
    # Below 100 are the server's own troubles, but for 1, which is any unexpected error; 800 is its database.
    if isinstance(code, int) and (1 < code < 1000):
        return Unavailable(f"Milvus at {where} is not serving this collection now (code {code}).")
    return QueryFailed(f"Milvus could not run the query (code {code}). Try a simpler filter or fewer fields.")
