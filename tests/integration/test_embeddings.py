"""Workers embed passages in the background, while people delete them."""

import pytest
from django.db import connection

from workspace.knowledge.models import Chunk, Embedding, Page

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("deleted", [Page, Chunk])
def test_an_embedding_saved_during_a_deletion_goes_with_its_chunk(deleted):
    page = Page.objects.create(path="notes", layer=Page.Layer.WRITTEN, text="Rent")
    chunk = Chunk.objects.create(page=page, position=0, text="Rent", gist="Rent", words="rent")
    saved = []

    def save_at_the_last_moment(execute, sql, *rest):
        if sql.startswith(f'DELETE FROM "{Chunk._meta.db_table}"'):
            saved.append(Embedding.objects.create(chunk=chunk, page=page, model="any", vector="[1]"))
        return execute(sql, *rest)

    with connection.execute_wrapper(save_at_the_last_moment):
        deleted.objects.all().delete()
    connection.check_constraints()
    assert saved
    assert not Embedding.objects.exists()
