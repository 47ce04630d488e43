"""The wording of failures that every SQL server has."""

import re

from datasources.stores.errors import QueryFailed, Unavailable
from workspace.common.text import shorten

LOCKED = "A table is locked by other work in the database. Try again shortly."


def too_slow(seconds: float) -> QueryFailed:
    return QueryFailed(
        f"The query was stopped after {seconds:.3g} s. Filter on indexed columns, aggregate earlier, "
        "prefer joins to correlated subqueries, and make sure that any recursion ends."
    )


def unreachable(product: str, cause: str, password: str) -> Unavailable:
    # A password that is also a word of the message, such as "password", gives itself away if masked.
    if password and not re.search(f" {re.escape(password)}[ :]", cause):
        cause = cause.replace(password, "***")
    return Unavailable(f"Could not use the {product} database: {shorten(cause, 300)}")
