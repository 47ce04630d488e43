from typing import Any, NotRequired

from django.db.models import Q
from typing_extensions import TypedDict

from agents.api.base import MemberView
from agents.api.declaring import Paging, route
from agents.api.plain.shapes import Plain, Prose, list_of
from agents.verified import actions, models
from agents.verified.entries import Entry
from agents.verified.library import is_within
from datasources.stores.scopes import scopes_of


class VerifiedQuery(TypedDict):
    name: Plain[str]
    declared: Plain[bool]
    question: Plain[str]
    paraphrases: NotRequired[Plain[list[str]]]
    synonyms: NotRequired[Plain[dict[str, list[str]]]]
    ignore: NotRequired[Plain[list[str]]]
    parameters: NotRequired[dict[str, Any]]
    queries: NotRequired[dict[str, Any]]
    answer: Prose[str]
    empty: NotRequired[Prose[str]]


def described(row: models.VerifiedQuery) -> dict[str, Any]:
    return {"name": row.name, "declared": row.declared, **row.definition}


class VerifiedQueries(MemberView):
    @route("List verified queries", list_of(VerifiedQuery), plain=True, admins_may="list verified queries")
    def get(self, query: Paging) -> Any:
        rows = models.VerifiedQuery.objects.filter(Q(tenant=None) | Q(tenant=self.member.tenant))
        rows, scopes = rows.filter(self.member.rights.covering()), scopes_of(self.member)
        usable = [row.pk for row in rows if is_within(scopes, Entry.model_validate(row.definition))]
        found = rows.filter(pk__in=usable).order_by("name", "tenant")
        return {"results": [described(row) for row in query.page(found)]}


class VerifiedQueryDetail(MemberView):
    @route("Save one of the tenant's own", VerifiedQuery, plain=True, admins_may="change verified queries")
    def put(self, name: str, body: Entry) -> Any:
        return described(actions.save_own(self.member, name, body))

    @route("Remove it", status=204, plain=True, admins_may="change verified queries")
    def delete(self, name: str) -> None:
        actions.remove_own(self.member, name)
