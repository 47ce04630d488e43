"""The failures that an operator can mend, each as one line."""

from django.core.exceptions import ImproperlyConfigured
from django.db import InterfaceError, OperationalError

from config.ops.errors import SetupError
from datasources.stores.errors import Refused, StoreError
from workspace.common.errors import Problem
from workspace.common.text import printable


def explain(error: Exception) -> str | None:
    match error:
        case Refused():
            text = f"refused: {error}"
        case SetupError() | Problem() | StoreError() | ImproperlyConfigured() | OSError():
            text = str(error)
        case OperationalError() | InterfaceError():
            text = f"PostgreSQL (DATABASE_URL) failed: {error}"
        case _:
            return None
    return " ".join(printable(text).split())
