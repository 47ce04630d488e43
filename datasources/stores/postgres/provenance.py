"""Tells which cells of a result came from data, and which from its query."""

import json
import re

from pglast.parser import ParseError, parse_sql_json

from datasources.stores.sql.tracing import trace
from workspace.common.provenance import Provenance


def sql_provenance(sql: str, width: int) -> Provenance:
    try:
        # Without their places in the text, equal expressions compare equal.
        tree = json.loads(re.sub(r'"location":\d+', '"location":0', parse_sql_json(sql)))
    except ParseError as error:
        raise ValueError(str(error)) from error
    return trace(tree["stmts"][0]["stmt"]["SelectStmt"], width, {})
