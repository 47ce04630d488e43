import pytest
import yaml

from config.ops.manifest.apply import apply
from config.ops.manifest.document import Document
from datasources.stores import kinds


@pytest.fixture
def applying(db):
    """Applies the text of a descant.yaml."""

    def run(text, **options):
        return apply(Document("descant.yaml", text if isinstance(text, bytes) else text.encode()), **options)

    yield run
    kinds.close_all()


@pytest.fixture
def declaring(applying):
    """Applies one source, `app`, with a tenant `t0`, `t1` and so on for each key."""

    def declare(url, tables, keys=(1, 2), zone="UTC", **more):
        tenants = {
            f"t{n}": {"name": "T", "timezone": zone, "sources": {"app": key}} for n, key in enumerate(keys)
        }
        source = {"kind": kinds.kind_of(url), "url": url, "tables": tables, **more}
        return applying(yaml.safe_dump({"sources": {"app": source}, "tenants": tenants}, sort_keys=False))

    return declare
