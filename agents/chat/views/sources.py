from rest_framework.request import Request
from rest_framework.response import Response

from agents.chat.api import MemberView
from datasources.stores.executor import access_to, run_query
from workspace.errors import Problem


class SourceQuery(MemberView):
    def post(self, request: Request, name: str) -> Response:
        access_to(self.member.tenant, name)
        self.require_admin("run queries")
        if "query" not in (body := self.body("query")):
            raise Problem("The body needs a `query`.")
        return Response(vars(run_query(self.member, name, body["query"])))
