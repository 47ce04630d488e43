from functools import partial
from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse

from agents import ratings
from agents.admin.activity import answer_as_html
from agents.models import Rating, Run
from agents.runs.answer.quoted import screen_for
from workspace.tenants.admin_pages import BY_TENANT, MembersRowsAdmin
from workspace.tenants.models import Member


@admin.register(Rating)
class RatingAdmin(MembersRowsAdmin):
    list_display = ("__str__", "score", "comment", "member", "tenant", "at")
    list_filter = ("score", BY_TENANT)
    ordering = ("-at",)
    fields = ("question", "answer", "score", "comment", "member", "tenant", "at")
    for_plain = ("__str__", "question", "answer", "score", "comment", "member", "tenant", "at")
    actions = ("promote",)

    @staticmethod
    def within_rights(member: Member) -> Q:
        return Q(pk__in=ratings.visible_to(member))

    def get_queryset(self, request: HttpRequest) -> QuerySet[Rating]:
        return super().get_queryset(request).select_related("run")

    def question(self, rating: Rating) -> str:
        return rating.run.question

    def answer(self, rating: Rating) -> str:
        return answer_as_html(rating.run)

    @admin.display(description="Answer")
    def plain_answer(self, rating: Rating) -> str:
        return screen_for(rating.run.conversation_id).text(rating.run.answer["answer"])

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        runs = self.admin_site.get_model_admin(Run).get_queryset(request)
        context["may_open_run"] = runs.filter(pk=kwargs["obj"].run_id).exists()
        return super().render_change_form(request, context, *args, **kwargs)

    @admin.action(description="Promote to a verified query")
    def promote(self, request: HttpRequest, chosen: QuerySet[Rating]) -> None:
        for rating in chosen:
            self.act(request, rating, partial(ratings.promote, run_id=rating.run_id), f"Promoted: {rating}")
