from rest_framework.request import Request
from rest_framework.response import Response

from agents.actions import quick_query
from agents.api.base import MemberView
from datasources.stores.executor import run_query
from datasources.stores.scopes import scope_of
from workspace.common.errors import Problem


class SourceQuery(MemberView):
    def post(self, request: Request, name: str) -> Response:
        scope = scope_of(self.member, name)
        self.require_admin("run queries")
        if "query" not in (body := self.body("query")):
            raise Problem("The body needs a `query`.")
        return Response(vars(run_query(scope, body["query"])))


class Quick(MemberView):
    def post(self, request: Request) -> Response:
        body = self.body("question", "source")
        if not isinstance(body.get("question"), str) or not isinstance(
            source := body.get("source") or "", str
        ):
            raise Problem("The body needs a `question`, and may name a `source`, as strings.")
        return Response(quick_query(self.member, body["question"], source))
