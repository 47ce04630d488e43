"""Says whose fault a driver's error is, in words that show neither the tenant's filter nor a password."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from bson.errors import BSONError
from pymongo import errors

from datasources.stores.errors import QueryFailed, Unavailable
from workspace.common.text import shorten, storable

_UNAUTHORIZED, _AUTHENTICATION_FAILED = 13, 18
#: Atlas's proxy has one code for a wrong password, a missing right and a query that its tier can't run.
_ATLAS = 8000
#: The server is shutting down, has lost its primary, or can't reach its shards.
_OUT_OF_ORDER = {6, 7, 89, 91, 133, 134, 189, 9001, 10107, 11600, 11602, 13435, 13436}


class Interrupted(Unavailable):
    """What an election or a restart does to a query. Another try may work."""


class Forbidden(Unavailable):
    pass


@contextmanager
def translated(where: str, seconds: float, answers: Callable[[], bool]) -> Iterator[None]:
    try:
        yield
    except errors.ServerSelectionTimeoutError as error:
        cause = str(error).partition(" (configured timeouts")[0].partition(", Timeout:")[0]
        raise Unavailable(f"MongoDB at {where} is unreachable: {cause}.") from None
    except errors.ExecutionTimeout:
        raise _too_slow(seconds) from None
    except (errors.NetworkTimeout, errors.WaitQueueTimeoutError):
        if answers():  # The driver's clock often beats the server's own report of a slow query.
            raise _too_slow(seconds) from None
        raise Unavailable(f"MongoDB at {where} stopped answering.") from None
    except errors.NotPrimaryError:
        raise Interrupted(f"MongoDB at {where} is changing its primary, or shutting down.") from None
    except errors.ConnectionFailure:
        raise Interrupted(f"The connection to MongoDB at {where} was lost.") from None
    except errors.OperationFailure as error:
        raise _from_server(error, where, answers) from None
    except (BSONError, OverflowError, errors.InvalidOperation) as error:
        reason = (
            "it is too large"
            if isinstance(error, errors.DocumentTooLarge)
            else "a key or number in it is invalid"
        )
        raise QueryFailed(f"MongoDB can't take this query: {reason}.") from None
    except errors.PyMongoError as error:
        raise Unavailable(f"MongoDB at {where} can't be used: {type(error).__name__}.") from None


def _too_slow(seconds: float) -> QueryFailed:
    return QueryFailed(f"The query ran out of time after {seconds:.3g} s. Start with a narrower $match.")


def _from_server(error: errors.OperationFailure, where: str, answers: Callable[[], bool]) -> Exception:
    code, message = error.code, str((error.details or {}).get("errmsg", ""))
    if code == _ATLAS and re.search("not allowed to do action|not authorized", message):
        code = _UNAUTHORIZED
    elif code == _ATLAS and (re.search("(?i)bad auth|authentication failed", message) or not answers()):
        code = _AUTHENTICATION_FAILED
    if code == _AUTHENTICATION_FAILED:
        return Unavailable(f"MongoDB at {where} rejected the source's user or password.")
    if code == _UNAUTHORIZED:
        return Forbidden("The source's MongoDB user is not allowed to read this collection.")
    if code in _OUT_OF_ORDER:
        return Interrupted(f"MongoDB at {where} is not serving reads now (code {code}).")
    message = message.rpartition(":: caused by :: ")[2]
    if "ns=" in message or "Tree:" in message:  # The planner prints the rewritten query.
        message = "MongoDB found no way to run this. Check any use of $text and $geoNear."
    return QueryFailed(shorten(storable(message), 500))
