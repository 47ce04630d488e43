"""Why a query gave no rows. Every message is fit for a model or a tenant to read."""


class StoreError(Exception):
    code = "query_failed"


class Refused(StoreError):
    """The guard did not let the query through."""

    code = "refused"


class UnfitAttribute(Refused):
    """The member lacks an attribute, or has it in the wrong type. The message holds nothing of the query."""

    def __init__(self, message: str, attribute: str) -> None:
        super().__init__(message)
        self.attribute = attribute


class QueryFailed(StoreError):
    """The store rejected the query or ran out of time on it: the query's own fault."""


class Unavailable(StoreError):
    """The store or a table is out of order, whatever the query. Only this trips the circuit breaker."""

    def __init__(self, message: str, tables: frozenset[str] = frozenset()) -> None:
        super().__init__(message)
        #: The tables at fault where the store can tell; empty blames all that the query reads.
        self.tables = tables


class Busy(Unavailable):
    """Other queries kept all the connections. Nothing is out of order, so it never trips the breaker."""

    def __init__(self, seconds: float) -> None:
        super().__init__(f"The database was busy with other queries for {seconds:.3g} s. Try again shortly.")
