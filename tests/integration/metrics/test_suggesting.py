"""Questions to ask next, on Fieldhand."""

from datetime import date

from django.utils import timezone

from agents.api import suggesting
from agents.metrics import replies
from agents.metrics.questions import reading
from agents.metrics.requests import MetricQuery
from agents.models import Conversation, Run
from datasources.metrics.library import library_of
from datasources.stores.scopes import scopes_of


def after(member, metric, **query):
    cited = {"source": "metric", "query": {"metrics": [metric], **query}}
    conversation = Conversation.objects.create(member=member)
    run = Run(
        conversation=conversation, question="?", answer={"citations": [cited]}, created_at=timezone.now()
    )
    return suggesting.questions(member, run, "en")


def test_each_group_is_offered_only_what_it_can_have_and_no_model_is_needed(nordwind):
    libraries = {name: library_of(scopes_of(member)) for name, member in nordwind.items()}
    every = {name for library in libraries.values() for name in library.metrics}
    assert every - libraries["technician"].metrics.keys()
    for group, member in nordwind.items():
        library, offered = libraries[group], suggesting.questions(member, None, "en")
        for name in every:
            following = after(member, name, start="2026-03-01", end="2026-04-01")
            is_about_it = following[0].lower().startswith(f"{name.replace('_', ' ')} by")
            assert is_about_it == (name in library.metrics), (group, name)
            offered += [text for text in following if not text.startswith("What drove")]
        for text in offered:
            understood = reading.read(text, library, date(2026, 12, 31), lambda *_: [])
            assert understood, text
            [request] = understood.requests
            replies.query_metrics(
                member, MetricQuery(metrics=request.metrics, by=request.by, period="March 2026")
            )


def test_a_member_who_lacks_an_attribute_is_offered_nothing(nordwind):
    technician = nordwind["technician"]
    assert suggesting.questions(technician, None, "en")
    technician.attributes = {}
    technician.save()
    assert suggesting.questions(technician, None, "en") == []
