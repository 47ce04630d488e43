"""The `metrics:` of descant.yaml."""

from pydantic import ValidationError

from config.ops.manifest.document import Document, Keys
from config.ops.manifest.schema import Manifest, explain
from datasources.metrics import actions
from datasources.metrics.definitions import Definition, Dimension
from datasources.stores.policy import PolicyError


def save(document: Document, manifest: Manifest) -> list[str]:
    """Call once the sources and their keys are saved. Returns warnings."""
    definitions = {name: _parsed(document, name, data) for name, data in manifest.metrics.items()}
    try:
        plans = actions.check(definitions) if definitions else {}
    except PolicyError as error:
        raise document.mistake(("metrics", *error.path), str(error)) from None
    for name, definition in definitions.items():
        actions.save(name, definition, plans[name], declared=True)
    broken = actions.check_again(manifest.sources, except_for=definitions)
    return [f"The metric `{name}` no longer fits its source: {why}" for name, why in broken.items()]


def _parsed(document: Document, name: str, data: object) -> Definition:
    try:
        return Definition.model_validate(data)
    except ValidationError as error:
        raise explain(document, error, _keys_at, under=("metrics", name)) from None


def _keys_at(keys: Keys) -> list[str]:
    return list((Definition if len(keys) == 1 else Dimension).model_fields)
