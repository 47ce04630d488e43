"""Makes a pipeline's days, months and hours the tenant's, wherever it names no zone of its own. Pure."""

from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

#: These also take a date alone, in place of their options.
_PARTS = {
    f"${name}"
    for name in """year month week dayOfYear dayOfMonth dayOfWeek hour minute second millisecond
    isoWeekYear isoWeek isoDayOfWeek""".split()
}
_ZONED = _PARTS | {
    f"$date{name}" for name in "Add Subtract Diff Trunc ToParts FromParts ToString FromString".split()
}
_CALENDAR_UNITS = ("day", "week", "month", "quarter", "year")
#: MongoDB's own since 7.0. Before that, it put a Z after the local time.
_LOCAL_FORMAT = "%Y-%m-%dT%H:%M:%S.%L"
_SPARE_FIELD = "_descant_time"

Stage = dict[str, Any]


def zone_of(pipeline: Any, tenants: str) -> str:
    """The zone that a pipeline thinks in: the one that all its date operators name, or else the tenant's."""
    zones = _zones_in(pipeline, tenants)
    return zones.pop() if len(zones) == 1 and clock_of(*zones) else tenants


def clock_of(zone: str) -> tzinfo | None:
    """For a zone's name or an offset, as MongoDB takes them."""
    with suppress(ValueError, LookupError, OSError):
        if zone.startswith(("+", "-")):
            return datetime.strptime(zone.ljust(5, "0"), "%z").tzinfo
        return ZoneInfo(zone)
    return None


def localized(pipeline: Any, tenants: str) -> Any:
    return _Localizer(tenants, zone_of(pipeline, tenants)).rewrite(pipeline)


class _Localizer:
    def __init__(self, tenants: str, pipelines: str) -> None:
        self._zone, self._stage_zone = tenants, pipelines

    def rewrite(self, value: Any) -> Any:
        if isinstance(value, list):
            return [each for item in value for each in self._on_the_wall_clock(self.rewrite(item))]
        if not isinstance(value, dict) or "$literal" in value:
            return value
        value = {key: self.rewrite(item) for key, item in value.items()}
        if len(value) != 1 or self._zone == "UTC":
            return value
        [(name, body)] = value.items()
        return self._operator(name, body) or value

    def _operator(self, name: str, body: Any) -> Stage | None:
        if name == "$toDate":
            return {name: self._parsed(_unwrapped(body))}
        if (
            name == "$convert"
            and isinstance(body, dict)
            and body.get("to") in ("date", 9)
            and "input" in body
        ):
            return {name: body | {"input": self._parsed(body["input"])}}
        options = _options_of(name, body)
        if options is None or _named_zone(options):
            return None
        zoned = options | {"timezone": self._zone}
        if name == "$dateToString":
            return {name: {"format": _LOCAL_FORMAT} | zoned}
        if name == "$dateFromString":
            # Text that has an offset of its own is an error beside `timezone`, so it gets a second try without.
            bound = {key: f"descant_{key}" for key in ("dateString", "format") if key in options}
            names = {key: f"$${variable}" for key, variable in bound.items()}
            again = {key: item for key, item in options.items() if key != "onNull"} | names
            tries = {name: zoned | names | {"onError": {name: again}}}
            return {
                "$let": {"vars": {variable: options[key] for key, variable in bound.items()}, "in": tries}
            }
        return {name: zoned}

    def _parsed(self, value: Any) -> Stage:
        """Text without an offset as a date in the zone. Anything else stays as it is."""
        parsed = {"dateString": "$$descant_text", "timezone": self._zone, "onError": "$$descant_text"}
        return {"$let": {"vars": {"descant_text": value}, "in": {"$dateFromString": parsed}}}

    def _on_the_wall_clock(self, stage: Any) -> list[Any]:
        """Two stages count days and months in UTC, and take no zone. They are given the local time as if UTC."""
        if self._stage_zone != "UTC" and isinstance(stage, dict) and len(stage) == 1:
            # A stage of the wrong shape goes on as it is, for MongoDB to say what is wrong with it.
            with suppress(AttributeError, LookupError, TypeError, ValueError, OverflowError):
                if "$densify" in stage and stage["$densify"]["range"]["unit"] in _CALENDAR_UNITS:
                    return self._densify(stage["$densify"])
                if "$setWindowFields" in stage and _has_calendar_windows(stage["$setWindowFields"]):
                    return self._windows(stage["$setWindowFields"])
        return [stage]

    def _densify(self, options: Stage) -> list[Stage]:
        field, bounds = options["field"], options["range"]["bounds"]
        if isinstance(bounds, list):
            bounds = [each.astimezone(clock_of(self._stage_zone)).replace(tzinfo=UTC) for each in bounds]
        # The hour that a change of clocks repeats would not survive the way back, so the stored time is kept.
        restored = {"$ifNull": [f"${_SPARE_FIELD}", _shifted("$" + field, "UTC", self._stage_zone)]}
        return [
            {"$set": {_SPARE_FIELD: "$" + field, field: _shifted("$" + field, self._stage_zone, "UTC")}},
            {"$densify": options | {"range": options["range"] | {"bounds": bounds}}},
            {"$set": {field: restored}},
            {"$unset": _SPARE_FIELD},
        ]

    def _windows(self, options: Stage) -> list[Stage]:
        [(field, direction)] = options["sortBy"].items()
        return [
            {"$set": {_SPARE_FIELD: _shifted("$" + field, self._stage_zone, "UTC")}},
            {"$setWindowFields": options | {"sortBy": {_SPARE_FIELD: direction}}},
            {"$unset": _SPARE_FIELD},
        ]


def _shifted(date: str, origin: str, target: str) -> Stage:
    """The moment at which the target zone's clocks show what the origin's show at this date."""
    parts = {part: f"$$parts.{part}" for part in "year month day hour minute second millisecond".split()}
    moved = {
        "vars": {"parts": {"$dateToParts": {"date": date, "timezone": origin}}},
        "in": {"$dateFromParts": parts | {"timezone": target}},
    }
    return {"$cond": [{"$eq": [{"$type": date}, "date"]}, {"$let": moved}, date]}


def _has_calendar_windows(options: Stage) -> bool:
    units = [output.get("window", {}).get("unit") for output in options["output"].values()]
    return any(units) and all(unit in _CALENDAR_UNITS for unit in units if unit)


def _options_of(name: str, body: Any) -> Stage | None:
    """Those of an operator that takes a zone, in their long form."""
    has_options = isinstance(body, dict) and not any(key.startswith("$") for key in body)
    if name in _PARTS and not has_options:
        return {"date": _unwrapped(body)}
    return body if name in _ZONED and has_options else None


def _unwrapped(argument: Any) -> Any:
    return argument[0] if isinstance(argument, list) and len(argument) == 1 else argument


def _named_zone(options: Stage) -> str | None:
    if "timezone" in options:
        return str(options["timezone"])
    format = options.get("format")
    # A format that ends in the letter Z says that the time is UTC's.
    return "UTC" if isinstance(format, str) and format.endswith("Z") and not format.endswith("%Z") else None


def _zones_in(value: Any, tenants: str) -> set[str]:
    if isinstance(value, list):
        return set().union(*(_zones_in(item, tenants) for item in value))
    if not isinstance(value, dict) or "$literal" in value:
        return set()
    used = [options for name, body in value.items() if (options := _options_of(name, body)) is not None]
    return {_named_zone(options) or tenants for options in used} | _zones_in(list(value.values()), tenants)
