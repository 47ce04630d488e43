import uuid
from contextlib import nullcontext

import pytest

from agents.tools.shelf import Shelf
from config.storages import for_artifacts
from workspace.tenants.models import Member, Tenant


@pytest.fixture(autouse=True)
def folder(settings, tmp_path):
    settings.STORAGES = settings.STORAGES | {"artifacts": for_artifacts("", tmp_path)}
    return tmp_path / "artifacts"


def stored_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def shelf_for(tenant):
    member = Member.objects.create(tenant=tenant, email=f"{uuid.uuid4()}@example.test")
    return Shelf(member, uuid.uuid4(), uuid.uuid4(), nullcontext)


@pytest.fixture
def shelf(db):
    return shelf_for(Tenant.objects.create(slug="oak", name="Oak", timezone="Asia/Tokyo"))
