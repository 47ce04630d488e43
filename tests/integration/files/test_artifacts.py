import io
import logging
import os
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta

import pytest
from asgiref.sync import async_to_sync
from django.utils import timezone

from config.storages import for_artifacts
from tests.integration.files.conftest import shelf_for, stored_in
from tests.support.seaweed import BUCKET, s3_server
from workspace.artifacts import actions, links, reading
from workspace.artifacts.mentions import Mentions
from workspace.artifacts.models import Artifact
from workspace.artifacts.redaction import HideLinks, without_links
from workspace.common.errors import NotFound, Problem
from workspace.tenants.models import Tenant


def put(shelf, key, name="a.txt", content=b"hello"):
    return shelf.save(key, name, io.BytesIO(content))


def public_url(file):
    return reading.link(file, links.share(file.member, file.pk))


@async_to_sync
async def body_of(response):
    return b"".join([chunk async for chunk in response])


def test_a_retry_stores_nothing_twice_and_numbers_are_never_reused(shelf, folder):
    first = put(shelf, "call-1")
    assert put(shelf, "call-1", content=b"other") == first
    assert len(stored_in(folder)) == 1
    actions.delete(shelf.member, first.pk)
    actions.sweep()
    assert stored_in(folder) == []
    assert put(shelf, "call-2").ref == "f2"
    with pytest.raises(NotFound, match=r"f2 \(a.txt\)"):
        shelf.find("f1")


def test_a_file_whose_step_was_lost_is_never_seen_and_is_swept(shelf, folder):
    @contextmanager
    def lost():
        raise InterruptedError
        yield

    with pytest.raises(InterruptedError):
        put(replace(shelf, owning=lost), "call")
    assert (len(stored_in(folder)), reading.of_member(shelf.member).count()) == (1, 0)
    actions.sweep()
    assert (stored_in(folder), Artifact.objects.count()) == ([], 0)


def test_limits_are_per_file_and_per_tenant(shelf, settings):
    settings.DESCANT_FILE_BYTES, settings.DESCANT_TENANT_FILE_BYTES = 6, 8
    with pytest.raises(Problem, match="limit is 6 bytes"):
        put(shelf, "big", content=b"1234567")
    file, colleague = put(shelf, "one"), shelf_for(shelf.member.tenant)
    with pytest.raises(Problem, match="5 of 8 bytes"):
        put(colleague, "two")
    put(shelf_for(Tenant.objects.create(slug="elm")), "three")
    actions.delete(shelf.member, file.pk)
    put(colleague, "two")


def test_links_end_when_the_file_expires_or_its_member_leaves(shelf, folder):
    old, kept = put(shelf, "old"), put(shelf, "kept")
    Artifact.objects.filter(pk=old.pk).update(expires_at=timezone.now() - timedelta(days=1))
    assert (reading.by_token(old.token), reading.by_token(kept.token)) == (None, kept)
    actions.sweep()
    assert len(stored_in(folder)) == 1
    shelf.member.active = False
    shelf.member.save()
    assert reading.by_token(kept.token) is None
    shelf.member.tenant.delete()
    actions.sweep()
    assert stored_in(folder) == []


def test_a_public_link_runs_out_and_a_new_one_spares_those_that_were_sent(shelf, client):
    file = put(shelf, "call")
    with links.sending(shelf.member, [file]) as [sent]:
        replaced, current = public_url(file), public_url(file)
    urls = [reading.link(file, sent), replaced, current]
    assert [client.head(url).status_code for url in urls] == [200, 404, 200]
    file.public_links.update(expires_at=timezone.now() - timedelta(days=1))
    assert [client.head(url).status_code for url in urls] == [404, 404, 404]
    assert reading.describe_all([file])[0]["public_url"] is None


@pytest.mark.parametrize(
    ("name", "kind", "disposition"),
    [
        ("page.html", "application/octet-stream", 'attachment; filename="page.html"'),
        ("chart.SVG", "image/svg+xml", 'attachment; filename="chart.SVG"'),
        ("chart.png", "image/png", 'inline; filename="chart.png"'),
        ('../é"\r\nX: y.csv', "text/csv", "attachment; filename*=utf-8''%C3%A9%20X%20y.csv"),
    ],
)
def test_nothing_served_can_run(shelf, client, name, kind, disposition):
    response = client.get(public_url(put(shelf, "call", name, b"<script>1</script>")))
    assert (response["Content-Type"], response["Content-Disposition"]) == (kind, disposition)
    assert response["Content-Security-Policy"].startswith("sandbox; default-src 'none'")
    assert response["X-Content-Type-Options"] == "nosniff"
    assert body_of(response) == b"<script>1</script>"


def test_mentions_become_links(shelf):
    chart, table = put(shelf, "1", "Top 5 (2025).png"), put(shelf, "2", "q_1.csv")
    mentions, picture, link = Mentions([chart, table]), reading.link(chart), reading.link(table)
    assert picture.endswith("/Top%205%20%282025%29.png")
    for written, wanted in {
        "[f1]": f"![Top 5 (2025).png]({picture})",
        "[Top 5 (2025).png](f1)": f"![Top 5 (2025).png]({picture})",
        "[get it](sandbox:/mnt/data/f2.csv)": f"[get it]({link})",
        "[get it](q_1.csv)": f"[get it]({link})",
        "![](f2)": f"[q\\_1.csv]({link})",
        "[it](f9) [r1] [F1] [x](https://a.example/f1)": "it (no such file) [r1] [F1] [x](https://a.example/f1)",
    }.items():
        assert mentions.linked(mentions.plain(written)) == wanted
    assert "no file f9" in mentions.faults("[f1] [f9]")[0]
    assert without_links(mentions.linked("Done.", [table])) == "Done.\n\nq\\_1.csv"
    record = logging.makeLogRecord({"msg": "GET %s", "args": (link,)})
    assert HideLinks().filter(record)
    assert table.token not in record.getMessage()


def test_s3(shelf, settings, tmp_path, monkeypatch, client):
    content = os.urandom(2 * 2**20)
    with s3_server(tmp_path) as (variables, s3):
        for pair in (variables | {"AWS_MAX_ATTEMPTS": "1"}).items():
            monkeypatch.setenv(*pair)
        settings.STORAGES = settings.STORAGES | {"artifacts": for_artifacts(f"s3://{BUCKET}/files", tmp_path)}
        file = put(shelf, "call", "film.mp4", content)
        [stored] = s3.list_objects_v2(Bucket=BUCKET)["Contents"]
        assert stored["Key"] == f"files/{shelf.member.tenant_id}/{file.pk.hex}"
        with reading.open_file(file) as opened:
            assert opened.read() == content
        assert body_of(client.get(public_url(file))) == content
        part = client.get(public_url(file), headers={"Range": "bytes=5-9"})
        assert (part.status_code, body_of(part)) == (206, content[5:10])
        actions.delete_all(shelf.conversation_id)
        actions.sweep()
        assert "Contents" not in s3.list_objects_v2(Bucket=BUCKET)
    with pytest.raises(Problem, match="storage is unavailable"):
        put(shelf, "later")
    assert not reading.of_member(shelf.member).exists()
