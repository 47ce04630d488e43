"""A run's spine on real PostgreSQL and Redis, with the test itself in the place of the workers."""

import uuid
from datetime import timedelta

import pytest
from celery import Celery
from django.utils import timezone

from agents import actions
from agents.models import Worker
from config import addresses
from config.celery import app as products_app
from workspace.tenants.models import Member, Tenant


@pytest.fixture(autouse=True)
def queued(transactional_db, settings, redis_url):
    """Takes the messages that are waiting for a worker, each as its task's name and its step's id."""
    settings.REDIS_URL, settings.DESCANT_NAMESPACE = redis_url, uuid.uuid4().hex
    settings.CHANNEL_LAYERS = addresses.channel_layers(redis_url, settings.DESCANT_NAMESPACE)

    def take():
        with app.connection() as connection:
            queue = app.amqp.default_queue.bind(connection.default_channel)
            messages = list(iter(lambda: queue.get(no_ack=True), None))
        return [(message.headers["task"], message.payload[0][0]) for message in messages]

    with Celery(broker=redis_url, backend=redis_url, task_default_queue=settings.DESCANT_NAMESPACE) as app:
        yield take
    products_app.set_current()


@pytest.fixture(autouse=True)
def worker(transactional_db):
    """Its row, with a sign of life that outlasts the test."""
    seen_at = timezone.now() + timedelta(hours=1)
    return Worker.objects.create(id=uuid.uuid4(), places=64, threads=640, seen_at=seen_at)


@pytest.fixture
def conversation():
    """Starts one, for a member of the given tenant."""

    def start(slug="acme"):
        tenant, _ = Tenant.objects.get_or_create(slug=slug, name=slug)
        member, _ = Member.objects.get_or_create(tenant=tenant, email=f"ann@{slug}.example")
        return actions.start_conversation(member)

    return start
