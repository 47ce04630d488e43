"""Outside systems: `stores` are only read, and `integrations` have effects."""

#: `config.cli` checks this, because another distribution may install a package of the same name.
OWNER = "descant"
