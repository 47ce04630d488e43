"""Where in a policy the operator's own conditions are."""

from collections.abc import Iterator

from datasources.stores.policy import Policy, Where


def conditions_of(policy: Policy) -> Iterator[tuple[tuple[str, ...], Where]]:
    """Each `where`, after the keys that lead to it."""
    for name, rule in policy.tables.items():
        for keys, where in rule.conditions.items():
            yield ("tables", name, *map(str, keys)), where
