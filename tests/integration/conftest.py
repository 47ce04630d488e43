import pytest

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
