"""Every change to pages and skills."""

from collections.abc import Sequence
from typing import Any

from django.contrib.postgres.search import SearchVector
from django.db import transaction
from django.db.models import Value
from django.db.models.functions import Now

from workspace.common.errors import NotFound, Problem
from workspace.common.paths import normalized
from workspace.common.text import digest, storable
from workspace.db.statements import lock
from workspace.knowledge.models import Chunk, Page, StoredSkill
from workspace.knowledge.passages import Passage, passages_of, searchable
from workspace.knowledge.skills.parsing import parse_skill
from workspace.tenants.models import Tenant
from workspace.tenants.rights import FOR_EVERYONE

TABLES = "tables/"
PAGE_BYTES = 20 * 2**20


@transaction.atomic
def save_page(
    tenant_id: int | None, path: str, layer: Page.Layer, text: str, passages: Sequence[Passage], **fields: Any
) -> bool:
    """Whether it is new, in its text or in what it was made from. Passages that stay the same keep their embeddings."""
    lock("page", tenant_id, path)
    variant = fields.setdefault("variant", "")
    page = Page.objects.filter(tenant=tenant_id, path=path, layer=layer, variant=variant).first()
    changed = not page or page.text != text or page.basis != fields.get("basis", page.basis)
    page = page or Page(tenant_id=tenant_id, path=path, layer=layer)
    for name, value in {**fields, "text": text, "checked_at": Now()}.items():
        setattr(page, name, value)
    is_new = page.pk is None
    page.save()
    if changed:
        _replace_chunks(page, passages, [] if is_new else list(page.chunks.defer("words")))
    return changed


def _replace_chunks(page: Page, passages: Sequence[Passage], old: list[Chunk]) -> None:
    reusable = {(chunk.text, chunk.gist): chunk for chunk in old}
    kept, new = [], []
    for position, passage in enumerate(passages):
        if chunk := reusable.pop((passage.text, passage.gist), None):
            chunk.position = position
            kept.append(chunk)
        else:
            title = SearchVector(Value(searchable(passage.title)), config="english", weight="A")
            words = title + SearchVector(Value(searchable(passage.gist)), config="english")
            new.append(Chunk(page=page, position=position, text=passage.text, gist=passage.gist, words=words))
    if old:
        page.chunks.exclude(pk__in=[chunk.pk for chunk in kept]).delete()
        Chunk.objects.bulk_update(kept, ["position"], batch_size=500)
    Chunk.objects.bulk_create(new, batch_size=200)


def write_page(tenant: Tenant | None, path: str, markdown: str) -> bool:
    """A person's page. At a table's path, it is added to what is generated for that table."""
    path = path if path.startswith(TABLES) else normalized(path)
    if not (text := storable(markdown).replace("\r\n", "\n").replace("\r", "\n").strip()):
        raise Problem(f"{path} is empty.")
    if len(text.encode()) > PAGE_BYTES:
        raise Problem(f"{path} is larger than the limit of {PAGE_BYTES // 2**20} MB.")
    fields, title = {}, path.rpartition("/")[2].rpartition(".")[0]
    if path.startswith(TABLES):
        catalog = Page.objects.filter(path=storable(path), layer=Page.Layer.CATALOG, variant="")
        if not (found := catalog.values("source", "table", "stamp").first()):
            raise NotFound(f"No table has the page {path}. `descant wiki list` shows them.")
        fields = dict(found)
    return save_page(
        tenant.pk if tenant else None, path, Page.Layer.WRITTEN, text, passages_of(title, text), **fields
    )


def remove_page(tenant: Tenant | None, path: str) -> None:
    if not Page.objects.filter(tenant=tenant, path=storable(path), layer=Page.Layer.WRITTEN).delete()[0]:
        raise NotFound(f"Nobody has written a page {path} for {tenant or 'all tenants'}.")


def discard_page(page: Page) -> None:
    """That layer alone. One that was generated is made again when it is next needed."""
    page.delete()


def save_skill(tenant: Tenant | None, text: str, default_name: str, rights: str = FOR_EVERYONE) -> str:
    """Returns its name. Raises Problem if it is broken. `rights` are those of the run that wrote it, if one did."""
    name = parse_skill(text, default_name).name
    StoredSkill.objects.update_or_create(
        tenant=tenant, name=name, defaults={"text": text, "digest": digest(name, text), "rights": rights}
    )
    return name


def remove_skill(tenant: Tenant | None, name: str) -> None:
    if not StoredSkill.objects.filter(tenant=tenant, name=storable(name)).delete()[0]:
        raise NotFound(f"No skill `{name}` has been added for {tenant or 'all tenants'}.")
