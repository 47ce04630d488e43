"""Model fields that Django lacks."""

import json
from typing import Any

from django.db import models


class OrderedJSONField(models.Field):
    """JSON kept as text.

    jsonb sorts keys, which would change a MongoDB `$sort` and the bytes of a cached prompt, and it
    refuses U+0000.
    """

    def db_type(self, connection: Any) -> str:
        return "text"

    def from_db_value(self, value: str | None, expression: Any, connection: Any) -> Any:
        return None if value is None else json.loads(value)

    def get_prep_value(self, value: Any) -> str | None:
        return self.dump(value)

    @staticmethod
    def dump(value: Any) -> str | None:
        return None if value is None else json.dumps(value, separators=(",", ":"), allow_nan=False)
