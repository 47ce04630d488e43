"""What is to be looked up in each tenant's rows of a table. It is kept with the table's catalog page."""

from pydantic import BaseModel

from agents.wiki.joining import Join
from datasources.stores.probes import Field


class Plan(BaseModel):
    #: Whether its rows have fields that only a sample reveals.
    is_open: bool = False
    #: The columns beneath which such fields lie. Empty where the catalog declares no column at all.
    open_columns: list[str] = []
    #: The declared columns that may hold codes.
    fields: list[Field] = []
    #: By field, then by code.
    labels: dict[str, dict[str, str]] = {}
    #: To be checked: its own, and other tables' to it.
    guesses: list[Join] = []

    @property
    def stored(self) -> dict[str, object]:
        """Empty if there is nothing to look up."""
        return (
            self.model_dump(mode="json", exclude_defaults=True)
            if self.is_open or self.fields or self.guesses
            else {}
        )
