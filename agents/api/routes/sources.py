from typing import Any, NotRequired

from pydantic import SkipValidation

from agents.actions import quick_query
from agents.api.base import MemberView
from agents.api.declaring import Body, Text, route
from agents.api.plain import objects
from agents.api.plain.shapes import Plain
from datasources.stores.executor import run_query
from datasources.stores.scopes import Scope, scope_of


class NewQuery(Body):
    #: The store's guard judges it, and refuses with a 422.
    query: SkipValidation[str | dict[str, Any]]


class SourceQuery(MemberView):
    @route("Run a guarded query", objects.Rows, plain=True, find=scope_of, admins_may="run queries")
    def post(self, scope: Scope, body: NewQuery) -> Any:
        return vars(run_query(scope, body.query))


class QuickQuestion(Body):
    question: str
    source: Text | None = None


class QuickRows(objects.Rows):
    source: Plain[str]
    query: NotRequired[str | dict[str, Any]]
    usage: NotRequired[objects.Usage]


class Quick(MemberView):
    @route("Turn a question into rows", QuickRows, plain=True)
    def post(self, body: QuickQuestion) -> Any:
        return quick_query(self.member, body.question, body.source or "")
