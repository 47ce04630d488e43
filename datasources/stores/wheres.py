"""Where in a policy the operator's own conditions are."""

from collections.abc import Iterator

from datasources.stores.policy import Policy, Where


def conditions_of(policy: Policy) -> Iterator[tuple[tuple[str, ...], Where]]:
    """Each `where`, after the keys that lead to it."""
    for name, rule in policy.tables.items():
        if rule.where:
            yield ("tables", name, "where"), rule.where
        for position, way in enumerate(rule.any):
            if way.where:
                yield ("tables", name, "any", str(position), "where"), way.where
