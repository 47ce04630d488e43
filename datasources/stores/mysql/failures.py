"""Sorts the server's errors and warnings by whose fault they are.

Their own text is not passed on. It quotes the rewritten query, and values from whatever row was being read.
"""

import re

from datasources.stores.errors import QueryFailed, Refused, StoreError, Unavailable
from datasources.stores.mysql.connections import MAX_RECURSION
from datasources.stores.mysql.guard import GuardedSql
from datasources.stores.mysql.scopes import ALARM
from datasources.stores.sql.failures import LOCKED, too_slow
from workspace.common.text import shorten

#: An unknown column, table or database.
MISSING = (1054, 1146, 1049)
TIMED_OUT = (1969, 3024)
UNKNOWN, INTERRUPTED = 1105, 1317
#: Warnings that say nothing about the result: deprecations, and an index or a plan that can't be used.
HARMLESS = (1287, 1681, 1739, 3170, 3719, 3720, 3778, 4079, 4095, 4096)
_FORBIDDEN = (1044, 1142, 1143, 1227, 1356, 1370, 1449)
#: Files, disks, engines, memory, shutdowns, kills and broken tables.
_SERVER_FAULTS = (3, 14, 1016, 1021, 1026, 1030, 1033, 1034, 1037, 1041, 1047, 1053, 1194, 1317, 1412, 1927)
_LOCKED = (1205, 1213)

_NOT_A_NUMBER = (
    "Text that is not a number was used as one, and would have counted as 0. Compare text with quoted text. To "
    "compute with it, keep only the numbers: CASE WHEN value REGEXP '^-?[0-9]+([.][0-9]+)?$' THEN value + 0 END."
)
_NOT_A_TIME = (
    "A value that is not a valid date or time was used as one. Write dates as '2025-01-31', give STR_TO_DATE the "
    "format that the text has, and leave out rows that don't fit it."
)
_TOO_LONG = "A value was too long, and would have been cut. In a recursive CTE, CAST the first row's text to CHAR(1000)."
_ADVICE = {
    code: text
    for codes, text in {
        (
            1054,
            1247,
            1463,
        ): "HAVING can use only what is selected, grouped by or aggregated. Select the column, or "
        "move the condition to WHERE. A subquery in FROM can't use the columns of a query around it.",
        (
            1056,
            1111,
            3028,
            3029,
        ): "An aggregate can't be in WHERE, in GROUP BY or inside another. Use HAVING or a subquery.",
        (
            3593,
            3594,
            3595,
            4015,
            4016,
        ): "A window function can be only in the select list or ORDER BY. Use a subquery.",
        (
            1064,
        ): "The server does not accept this syntax. Check each function's arguments, that window functions "
        "have OVER, and that casts are to SIGNED, DECIMAL, DOUBLE, CHAR, DATE or DATETIME.",
        (1210, 1318, 1582, 1583): "A function has the wrong number or kind of arguments.",
        (1046, 1305, 1630): "This server's version lacks one of the functions. Use another.",
        (1221,): "This server can't combine WITH ROLLUP and ORDER BY. Order in a query around it.",
        (
            1235,
        ): "This server does not support something in the query, such as LIMIT in an IN subquery, DISTINCT in a "
        "window function, or sorting by a JSON list. Use a subquery in FROM and a join.",
        (1241,): "A subquery or a row has more columns than its place allows.",
        (1242,): "A subquery gave more than one row. Aggregate it, or add LIMIT 1.",
        (
            1253,
            1267,
            1270,
            1271,
            1273,
            3988,
        ): "Two texts have collations that can't be compared. Write both as "
        "CONVERT(value USING utf8mb4) COLLATE utf8mb4_unicode_ci.",
        (
            1260,
        ): "GROUP_CONCAT would have been cut at its limit. Join fewer or shorter values, or select them as rows.",
        (1301,): "A text would be larger than the server allows. Build a shorter one.",
        (1265, 1406): _TOO_LONG,
        (1264, 1690, 1916): "A number is out of range for its type, as an unsigned one is below zero. "
        "CAST it to DECIMAL(65,4) first.",
        (1366, 3156): _NOT_A_NUMBER,
        (1411, 1441, 1525): _NOT_A_TIME,
        (
            1931,
            3636,
        ): f"A recursive CTE went on for over {MAX_RECURSION:,} steps. Give it a condition that ends it.",
        (3140, 3141, 3146, 4037, 4038): "A value is not valid JSON. Test it with JSON_VALID first.",
        (3143, 3149, 4041, 4042, 4044): "A JSON path is not valid. Write it like '$.key[0].inner'.",
        (1139, *range(3684, 3701)): "A regular expression is not valid, or takes too long.",
        (3020,): "A logarithm was taken of zero or less. Use NULLIF or CASE.",
        (
            1038,
            1114,
            1116,
            1117,
            1436,
            1473,
        ): "The query is too large for the server. Select fewer or shorter "
        "columns before sorting or grouping, and join fewer tables.",
    }.items()
    for code in codes
}


class Failure(Exception):
    """An error, or a warning that the result can't be trusted after."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(code)
        self.code, self.message = code, message

    @property
    def is_lost_connection(self) -> bool:
        return not self.code or 2000 <= self.code < 3000

    @property
    def is_silence(self) -> bool:
        """The server didn't answer in time, and may still be at work."""
        return self.is_lost_connection and "timed out" in self.message

    @property
    def is_servers_fault(self) -> bool:
        return self.is_lost_connection or self.code in (*_SERVER_FAULTS, *_LOCKED)

    @property
    def may_come_from_a_row(self) -> bool:
        return not self.is_servers_fault and self.code not in (*MISSING, *TIMED_OUT, *_FORBIDDEN, 1064)


def explain(failure: Failure, guarded: GuardedSql, seconds: float) -> StoreError:
    code, alarms = failure.code, guarded.writing.alarms
    if code in TIMED_OUT or failure.is_silence:
        return too_slow(seconds)
    if failure.is_lost_connection:
        return Unavailable(f"The connection to the MySQL database was lost: {shorten(failure.message, 200)}")
    if code in _LOCKED:
        return Unavailable(LOCKED)
    if code in _FORBIDDEN:
        names = {use.relation.label: use.relation.name for use in guarded.writing.uses}
        named = frozenset(
            label
            for label, name in names.items()
            if re.search(rf"['`.]{re.escape(name)}['`]", failure.message)
        )
        what = ", ".join(sorted(named)) or "something that the query needs"
        return Unavailable(f"This source's database account is not permitted to read {what}.", named)
    if failure.is_servers_fault:
        return Unavailable(f"The database could not run the query (MySQL error {code}).")
    if code == 1792:
        return Refused("The query tried to write, and this source is read-only.")
    if (alarm := re.search(rf"'{ALARM}([0-9]{{1,6}})'", failure.message)) and int(alarm[1]) < len(alarms):
        return QueryFailed(alarms[int(alarm[1])])
    return QueryFailed(advice_for(failure))


def advice_for(failure: Failure) -> str:
    advice = _ADVICE.get(failure.code, "The server could not run the query. Simplify it.")
    if failure.code == 1292:  # One code for every conversion. The type stands before the value.
        type = failure.message.partition("'")[0].lower()
        advice = (
            _NOT_A_TIME if re.search("date|time", type) else _TOO_LONG if "char" in type else _NOT_A_NUMBER
        )
        if "integer" in type:
            advice += " For text with decimals, cast to DECIMAL(18,2)."
    return f"{advice} (MySQL error {failure.code})"
