import numpy
from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType

from workspace.knowledge import default_model
from workspace.knowledge.embedding import DEFAULT_MODEL, embed


def test_its_vectors_are_fastembeds(settings):
    """Stored passages were embedded by fastembed, and must still be found."""
    texts = ["How many leads?", "", "Größe der Wohnung 🏠 [SEP]", "a long text " * 400]
    ours = embed(DEFAULT_MODEL, texts)
    name = default_model.EXPORT
    TextEmbedding.add_custom_model(
        name, PoolingType.MEAN, True, ModelSource(hf=name), 384, default_model.FILE
    )
    theirs = TextEmbedding(name, cache_dir=str(settings.DESCANT_RUNTIME / "models")).embed(texts)
    assert numpy.allclose(ours, list(theirs), atol=1e-5)
