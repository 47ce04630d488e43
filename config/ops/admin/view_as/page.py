from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from config.ops.admin.base import with_code
from config.ops.admin.view_as.looking import Look, Seen, take_all
from config.ops.admin.view_as.wording import Wording
from datasources.stores.errors import Refused, StoreError, Unavailable
from datasources.stores.scopes import Scope, scopes_of
from workspace.tenants.admin_pages import is_plain, may_view_as
from workspace.tenants.logins import acting_as
from workspace.tenants.models import Member

TABLES_AT_A_TIME = 25


def view_as(request: HttpRequest, member_id: int) -> HttpResponse:
    user, members = request.user, admin.site.get_model_admin(Member)
    if not (member := members.get_object(request, str(member_id))):
        raise Http404
    # Permission to read every member's page gives no rights in a source, and this page queries it.
    if members.only_reads(user, member) or not may_view_as(user, member):  # type: ignore[attr-defined]
        raise PermissionDenied
    own = {} if user.is_superuser else _by_name(acting_as(user, member.tenant))
    scopes, chosen, search = _by_name(member), request.GET.get("source"), request.GET.get("q", "").strip()
    parts = []
    for name, scope in scopes.items():
        if chosen in (None, name) and (user.is_superuser or name in own):
            wording = Wording(scope, own.get(name))
            tables = [table for table in wording.tables() if search.lower() in table.lower()]
            page = Paginator(tables, TABLES_AT_A_TIME).get_page(request.GET.get("page"))
            look = Look(scope, [table for table in page if scope.policy.rule(table)], user.get_username())
            parts.append((scope.source, wording, page, look))
    take_all([look for *_, look in parts])

    plain = is_plain(user)
    lacking = member.tenant.accesses.exclude(source__name__in=scopes).order_by("source__name")
    context = {
        **admin.site.each_context(request),
        "opts": members.opts,
        "title": f"View as {member}",
        "member": member,
        "attributes": members.their_attributes(member),  # type: ignore[attr-defined]
        "search": search,
        "chosen": chosen,
        "sources": [
            {
                "source": source,
                "page": page,
                "trouble": _told(look.trouble, plain),
                "tables": [_table(name, wording, look.seen.get(name, Seen()), plain) for name in page],
            }
            for source, wording, page, look in parts
        ],
        "lacking": list(lacking.values_list("source__name", flat=True)) if user.is_superuser else [],
    }
    return TemplateResponse(request, "admin/tenants/member/view_as.html", context)


def _by_name(member: Member) -> dict[str, Scope]:
    return {scope.source.name: scope for scope in scopes_of(member)}


def _table(name: str, wording: Wording, seen: Seen, plain: bool) -> dict[str, Any]:
    if why := wording.why_missing(name):
        return {"name": name, "missing": with_code(why)}
    return {
        "name": name,
        "count": None if seen.count is None else f"{seen.count:,}",
        "refused": isinstance(seen.trouble, Refused),
        "trouble": _told(seen.trouble, plain),
        "columns": seen.columns,
        "missing_columns": list(map(with_code, wording.missing_columns(name, seen.withheld))),
        "sources_rule": with_code(wording.sources_rule(name)),
        "groups_rule": with_code(wording.groups_rule(name)),
    }


def _told(error: StoreError | None, plain: bool) -> str:
    """A store's own message may quote the query."""
    if error and plain and not isinstance(error, Refused):
        return "The source can't be reached." if isinstance(error, Unavailable) else "The count failed."
    return with_code(str(error or ""))
