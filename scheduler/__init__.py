"""Questions that are asked on a schedule, and the delivery of their answers."""

#: `config.cli` checks this, because another distribution may install a package of the same name.
OWNER = "descant"
