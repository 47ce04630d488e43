"""What one member has, as the admin's "view as" page shows it."""

import html
import re
from uuid import uuid4

import pytest
from django.test import Client

from datasources.stores.models import Access, Source
from tests.support.databases import scratch_database
from tests.support.toy_postgres import execute
from workspace.tenants.logins import login_of
from workspace.tenants.models import Group, Member
from workspace.tenants.secrets import seal

# The counts are made on other threads, which see only what is committed.
pytestmark = pytest.mark.django_db(transaction=True)

SCHEMA = """
    CREATE TABLE jobs (id int PRIMARY KEY, org int, zz_worker int, title text, zz_price int);
    CREATE TABLE notes (id int PRIMARY KEY, job_id int REFERENCES jobs);
    CREATE TABLE zz_payroll (id int PRIMARY KEY, org int, job_id int REFERENCES jobs);
    INSERT INTO jobs SELECT n, 1, 7 + (n > 3)::int, 'Fix', 5 FROM generate_series(1, 40) n;
    INSERT INTO notes VALUES (1, 1), (2, 1), (3, 30)
"""
FILE = """
sources:
  app:
    kind: postgres
    url: %s
    tables:
      jobs: {tenant: org}
      notes: {via: {column: job_id, table: jobs, key: id}}
      zz_payroll: {tenant: org}
groups:
  crew:
    sources:
      app:
        jobs: {match: {zz_worker: worker}, where: zz_price > 0, hidden: [zz_price, zz_worker]}
        "*": true
tenants:
  elm:
    name: Elm
    sources: {app: 1}
    members:
      tech@x.example: {role: admin, group: crew, attributes: {worker: 7}}
      both@x.example: {role: admin, group: crew, attributes: {worker: [7, 8]}}
      unset@x.example: {group: crew}
"""


def words(page):
    assert page.status_code == 200
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", re.sub("</?code>", "", page.text))).split())


def view_as(client, name):
    return client.get(f"/admin/tenants/member/{Member.objects.get(email=f'{name}@x.example').pk}/view-as/")


def test_it_shows_counts_and_rules_to_those_who_cover_the_member(
    applying, postgres_url, admin_client, closed_port
):
    with scratch_database(postgres_url) as url:
        execute(url, SCHEMA)
        applying(FILE % url)
        text = words(view_as(admin_client, "tech"))
        assert "jobs 3 id, org, title Hidden by the group: zz_price, zz_worker." in text
        assert "Only rows where zz_worker is their worker (7), and the row meets zz_price > 0." in text
        assert "notes 2 " in text and "Inherits the rule for jobs." in text
        assert "zz_payroll No access * leaves it out: its job_id points at jobs" in text
        assert (
            "jobs Refused" in (text := words(view_as(admin_client, "unset")))
            and "needs the attribute" in text
        )
        group_page = admin_client.get(f"/admin/tenants/group/{Group.objects.get().pk}/change/")
        assert "3 members" in words(group_page) and "app.zz_payroll: its job_id" in words(group_page)

        key_page = f"/admin/stores/access/{Access.objects.get().pk}/change/"
        assert "whose type is" in admin_client.post(key_page, {"key": '"elm"'}).text

        (client := Client()).force_login(login_of(Member.objects.get(email="tech@x.example")))
        assert "jobs 3 " in (text := words(view_as(client, "tech"))) and "zz_" not in text
        assert view_as(client, "both").status_code == 404
        assert view_as(client, "unset").status_code == client.get("/admin/tenants/group/").status_code == 403

        Source.objects.update(sealed_url=seal(f"postgresql://a@127.0.0.1:{closed_port}/a"), version=uuid4())
        assert "jobs Unknown" in (text := words(view_as(admin_client, "tech"))) and "their worker (7)" in text
