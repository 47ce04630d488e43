"""Extended JSON in, plain JSON out.

`bson.json_util` is given one wrapper at a time. On a whole query it drops operators that stand beside
`$regex`, and builds objects that the guard would not look inside.
"""

import json
from collections.abc import Mapping
from datetime import MAXYEAR, MINYEAR, UTC, datetime, tzinfo
from typing import Any

from bson import DBRef, Decimal128, MaxKey, MinKey, Regex, Timestamp, UuidRepresentation, json_util
from bson.datetime_ms import DatetimeMS
from bson.errors import BSONError

from datasources.stores.errors import Refused
from datasources.stores.objects import quoted

_WRAPPERS = {
    "$oid": "24 hexadecimal digits",
    "$date": 'ISO 8601, such as "2025-01-06T00:00:00Z"',
    "$numberInt": "digits in a string",
    "$numberLong": "digits in a string",
    "$numberDouble": "a number in a string",
    "$numberDecimal": "a number in a string",
    "$regularExpression": '{"pattern": …, "options": …}',
    "$binary": '{"base64": …, "subType": …}',
    "$uuid": "a UUID with its hyphens",
    "$timestamp": '{"t": …, "i": …}',
    "$minKey": "1",
    "$maxKey": "1",
}
#: So that a UUID has the same class here as in a document that was read.
AS_READ = json_util.JSONOptions(uuid_representation=UuidRepresentation.STANDARD)


def decode(value: Any, zone: tzinfo = UTC) -> Any:
    """A `$date` without an offset is a time in this zone."""
    if isinstance(value, list):
        return [_pattern(item) or decode(item, zone) for item in value]
    if not isinstance(value, dict):
        return value
    if len(value) == 1 and (key := next(iter(value))) in _WRAPPERS:
        return _unwrap(key, value[key], zone)
    return {key: (key == "regex" and _pattern(item)) or decode(item, zone) for key, item in value.items()}


def _pattern(value: Any) -> Regex[str] | None:
    """The older spelling of a regular expression, for the places where it can't be the `$regex` operator."""
    if not (isinstance(value, dict) and value.keys() - {"$options"} == {"$regex"}):
        return None
    pattern, options = value["$regex"], value.get("$options", "")
    return Regex(pattern, options) if isinstance(pattern, str) and isinstance(options, str) else None


def _unwrap(key: str, content: Any, zone: tzinfo) -> Any:
    try:
        if key == "$date" and isinstance(content, str):
            moment = datetime.fromisoformat(content)
            return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC)
        if content is not None:  # ObjectId(None) would be a new id.
            return json_util.loads(json.dumps({key: content}), json_options=AS_READ)
    except (BSONError, ValueError, TypeError, LookupError, ArithmeticError, AttributeError):
        pass
    raise Refused(f"{quoted(json.dumps(content))} is not a valid {key}: it takes {_WRAPPERS[key]}.")


def plain(value: Any, zone: tzinfo = UTC) -> Any:
    """A document without the BSON types that `values.to_json` would print badly, with its dates in this zone."""
    if isinstance(value, Mapping):
        return {key: plain(item, zone) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item, zone) for item in value]
    if isinstance(value, datetime) and MINYEAR < value.year < MAXYEAR:  # An offset could overflow those two.
        return value.astimezone(zone)
    if isinstance(value, Decimal128):
        return value.to_decimal()
    if isinstance(value, DBRef):
        return plain(value.as_doc(), zone)
    if isinstance(value, Regex | Timestamp | MinKey | MaxKey | DatetimeMS):
        return json_util.default(value)
    return value


def without_dbrefs(value: Any) -> Any:
    """Each DBRef as the object that is stored, so that a path can run through it."""
    if isinstance(value, DBRef):
        value = value.as_doc()
    if isinstance(value, Mapping):
        return {key: without_dbrefs(item) for key, item in value.items()}
    return [without_dbrefs(item) for item in value] if isinstance(value, list) else value
