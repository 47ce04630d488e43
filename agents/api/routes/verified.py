from typing import Any

from django.db.models import Q
from rest_framework.request import Request
from rest_framework.response import Response

from agents.api.base import MemberView
from agents.ratings import parsed_entry
from agents.verified import actions
from agents.verified.entries import Entry
from agents.verified.models import VerifiedQuery
from datasources.stores.scopes import scopes_of


def described(row: VerifiedQuery) -> dict[str, Any]:
    return {"name": row.name, "declared": row.declared, **row.definition}


class VerifiedQueries(MemberView):
    def get(self, request: Request) -> Response:
        self.require_admin("list verified queries")
        sources = {scope.source.name for scope in scopes_of(self.member)}
        rows = VerifiedQuery.objects.filter(Q(tenant=None) | Q(tenant=self.member.tenant)).order_by(
            "name", "tenant"
        )
        usable = [row.pk for row in rows if Entry.model_validate(row.definition).sources <= sources]
        return Response({"results": [described(row) for row in self.page(rows.filter(pk__in=usable))]})


class VerifiedQueryDetail(MemberView):
    def put(self, request: Request, name: str) -> Response:
        self.require_admin("change verified queries")
        return Response(
            described(actions.save_own(self.member, name, parsed_entry(self.body(*Entry.model_fields))))
        )

    def delete(self, request: Request, name: str) -> Response:
        self.require_admin("change verified queries")
        actions.remove_own(self.member, name)
        return Response(status=204)
