"""Exam items, and the file of them that `descant eval` reads."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect

from agents.insights.mending import exam_items
from agents.insights.mending.kinds import as_yaml
from agents.insights.models import ExamItem, Mend
from agents.insights.subjects import comment_on
from config.ops.admin.base import with_code
from config.ops.admin.insights.base import mend_links, observation_of, page_of, shown, troubles_in
from config.ops.admin.insights.mends import TEXT_CHARS
from config.ops.errors import SetupError
from config.ops.exams.file import ExamFile
from workspace.common.errors import Problem
from workspace.tenants.admin_editing import text_area


class ItemForm(forms.Form):
    text = forms.CharField(label="Exam item", max_length=5 * TEXT_CHARS, widget=text_area(14))


class _Typed(ExamFile):
    TOP_LEVEL = "`key: value` lines"


def item(request: HttpRequest, run_id: UUID) -> HttpResponse:
    observation, refusal = observation_of(run_id), ""
    if "remove" in request.POST:
        exam_items.remove(observation)
        messages.success(request, "The item was removed.")
        return redirect("insights:exam")
    drafted, note = exam_items.draft(observation)
    if (form := ItemForm(request.POST or None, initial={"text": as_yaml(drafted)})).is_valid():
        try:
            exam_items.keep(
                observation, _Typed("This field", form.cleaned_data["text"].encode(), variables=False).data
            )
        except (Problem, SetupError) as error:
            refusal = with_code(str(error))
        else:
            messages.success(request, "The exam item was saved.")
            return redirect("insights:exam")
    return shown(
        request,
        "exam_item",
        "Draft an exam item",
        section="exam",
        form=form,
        note=with_code(note),
        refusal=refusal,
        is_stored=ExamItem.objects.filter(pk=run_id).exists(),
        links=mend_links(run_id, Mend.Reach.GROUP),
        rows=[{"it": observation, "troubles": troubles_in(observation), "comment": comment_on(observation)}],
    )


def listing(request: HttpRequest) -> HttpResponse:
    items = ExamItem.objects.select_related("observation__run", "observation__tenant").order_by("-saved_at")
    return shown(request, "exam", "Exam items", page=page_of(request, items))


def download(request: HttpRequest) -> HttpResponse:
    if not ExamItem.objects.exists():
        raise Http404
    headers = {"Content-Disposition": 'attachment; filename="insights.yaml"'}
    return HttpResponse(exam_items.as_file(), content_type="application/yaml; charset=utf-8", headers=headers)
