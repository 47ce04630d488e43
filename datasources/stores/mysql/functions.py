"""What each function and cast does with its arguments, which have been written already."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from datasources.stores.errors import Refused
from datasources.stores.mysql import advice, allowed
from datasources.stores.mysql.catalog import Kind, kind_of_type
from datasources.stores.mysql.comparisons import NUMBER, by_label, json_scalar, labels_of
from datasources.stores.mysql.scopes import Writing, as_condition
from datasources.stores.mysql.syntax import MYSQL, quote_name
from datasources.stores.mysql.terms import Term, combined, joined, stored_fields

_KINDS = {
    **dict.fromkeys(allowed.GIVING_NUMBERS, Kind.NUMBER),
    **dict.fromkeys(allowed.GIVING_TEXT, Kind.TEXT),
    **dict.fromkeys(allowed.GIVING_TIMES, Kind.TIME),
    **dict.fromkeys(allowed.GIVING_JSON, Kind.JSON),
    "UUID_TO_BIN": Kind.PACKED_UUID,
}
_ON_TIMES = allowed.NUMBERS_OF_TIMES | allowed.TEXTS_OF_TIMES | {"DATE", "LAST_DAY", "TIME", "TIMESTAMP"}
#: The kind of first argument on which each is harmless, if the rest are constants or of that kind too.
_HARMLESS_ON = {
    **dict.fromkeys(_ON_TIMES | {"UNIX_TIMESTAMP", "TIMESTAMPDIFF"}, Kind.TIME),
    **dict.fromkeys("CHAR_LENGTH CONCAT LEFT LENGTH LOWER RIGHT SUBSTRING TRIM UPPER".split(), Kind.TEXT),
    **dict.fromkeys("AVG CEIL FLOOR FROM_DAYS MAKEDATE SUM".split(), Kind.NUMBER),
    **dict.fromkeys(("JSON_CONTAINS", "JSON_EXTRACT", "JSON_UNQUOTE", "JSON_VALUE"), Kind.JSON),
}
#: These only tell values apart, on whatever clock.
_INDIFFERENT = ("COUNT", "GROUPING", "ISNULL")
_CAST_BASES = {"signed": "int", "unsigned": "int", "integer": "int", "dec": "decimal", "real": "double"}


def function_name(writing: Writing, qualifier: str, name: str) -> str:
    """As it is to be sent. Connections have no default database, so a bare name never finds a stored function."""
    catalog = writing.catalog
    built_in = allowed.MARIADB_FUNCTIONS if catalog.is_mariadb else allowed.MYSQL_FUNCTIONS
    if not qualifier and name.upper() in built_in:
        return name.upper()
    for schema, own in catalog.functions:
        if own.lower() == name.lower() and catalog.folded(schema) == catalog.folded(
            qualifier or catalog.database
        ):
            return quote_name(schema, own)
    written = f"{qualifier}.{name}" if qualifier else name
    known = [*built_in, *(own for _, own in catalog.functions)]
    raise Refused(MYSQL.no_such_function(written, known, advice.ALTERNATIVES.get(name.upper())))


def call(writing: Writing, name: str, arguments: Sequence[Term], opening: str = "") -> Term:
    """`name` comes from `function_name`. `opening` is what stands before the arguments, such as DISTINCT."""
    times = writing.times
    match name, arguments:
        case _ if name in allowed.CLOCKS:
            return times.clock(name)
        case "LAG" | "LEAD", [_, _, _] if writing.catalog.is_mariadb:
            raise Refused(
                f"In MariaDB, {name} takes no default. Use COALESCE({name}(value) OVER (...), default)."
            )
        case _ if name in allowed.CHOOSING:
            return _choice(writing, name, list(arguments), opening)
        case "CONVERT_TZ", [time, source, target]:
            return times.between_zones(time, source, target)
        case "FROM_UNIXTIME", [seconds, *format]:
            moment = replace(_called(name, [seconds]), zone="UTC")
            return call(writing, "DATE_FORMAT", [moment, *format]) if format else moment
        case "UNIX_TIMESTAMP", [time]:
            arguments = [times.on_clock(time, "UTC")]
        case "TIMEDIFF" | "TIMESTAMPDIFF", [first, second]:
            is_steady = name == "TIMEDIFF" or opening.rstrip(", ") in allowed.STEADY_UNITS
            arguments = times.ends(first, second, is_steady=is_steady)
        case _ if name in _ON_TIMES:
            arguments = [times.on_clock(each, times.zone) for each in arguments]
        case _ if name in allowed.MATHEMATICS:
            arguments = [as_number(writing, each) for each in arguments]
        case _ if name not in _INDIFFERENT:
            arguments = [times.local(each) for each in arguments]
    term = _called(name, arguments, opening)
    return replace(term, known=_midnight(arguments[0].known)) if name == "DATE" and arguments else term


def as_number(writing: Writing, term: Term) -> Term:
    if (
        term.kind == Kind.JSON and writing.catalog.is_mariadb
    ):  # It reads a JSON string as 0, without a warning.
        return json_scalar(term)
    # On an ENUM of words, `status + 0` is the usual way to ask for its position.
    return by_label(term) if any(map(NUMBER.fullmatch, labels_of(term))) else writing.times.local(term)


def cast(writing: Writing, value: Term, to: str) -> Term:
    if not allowed.CAST_TYPES.fullmatch(to):
        raise Refused(
            f"MySQL can't cast to {to[:40]}. Cast to SIGNED, DECIMAL(18,2), DOUBLE, CHAR, DATE, DATETIME or TIME."
        )
    kind, times = kind_of_words(to), writing.times
    if kind == Kind.NUMBER:
        value = as_number(writing, value)
    else:
        value = times.on_clock(value, times.zone) if kind == Kind.TIME else times.local(value)
    sql = f"CAST({value.sql} AS {to})"
    if check := _keeps_its_sign(value, to, sql):
        message = (
            "A cast to SIGNED or UNSIGNED met a number that it can't hold, and would have given another. "
            "Cast to DECIMAL(65,0)."
        )
        sql = f"IF({writing.alarm_unless(check, message)}, {sql}, NULL)"
    term = combined(sql, kind, [value], kind == Kind.TIME and (value.kind == Kind.TIME or value.is_constant))
    if to == "DATE":
        return replace(term, known=_midnight(value.known))
    return replace(term, zone=value.zone) if kind == Kind.TIME else term


def kind_of_words(type: str) -> Kind:
    base = type.replace("(", " ").split()[0].lower()
    return kind_of_type(_CAST_BASES.get(base, base))


def _keeps_its_sign(value: Term, to: str, converted: str) -> str | None:
    """The server wraps around in silence: -1 becomes 18446744073709551615, and the other way."""
    if to.startswith("UNSIGNED"):
        return f"({value.sql} < 0) IS NOT TRUE"
    types = (each.attribute.type for each in stored_fields([value]) if each.attribute)
    may_be_huge = value.kind == Kind.NUMBER and any(each.startswith("bigint unsigned") for each in types)
    if to.startswith(("SIGNED", "INT")) and may_be_huge:
        return f"({value.sql} > 0 AND {converted} < 0) IS NOT TRUE"
    return None


def _called(name: str, arguments: Sequence[Term], opening: str = "") -> Term:
    expected = _HARMLESS_ON.get(name)
    is_harmless = name in _INDIFFERENT or (
        expected is not None and all(each.kind == expected or each.is_constant for each in arguments)
    )
    return combined(
        f"{name}({opening}{joined(arguments)})", _KINDS.get(name, Kind.OTHER), arguments, is_harmless
    )


def _choice(writing: Writing, name: str, arguments: list[Term], opening: str) -> Term:
    times, among = writing.times, allowed.CHOOSING[name]
    kind, zone = times.common(arguments[among])
    arguments[among] = [times.as_one_of(each, zone) for each in arguments[among]]
    if name == "IF" and arguments:
        arguments[0] = as_condition(by_label(arguments[0]))
    sql = f"{name}({opening}{joined(arguments)})"
    return replace(combined(sql, kind, arguments, kind != Kind.OTHER), zone=zone)


def _midnight(time: datetime | None) -> datetime | None:
    return time and time.replace(hour=0, minute=0, second=0, microsecond=0)
