"""Questions that are asked on a schedule, alerts on metrics, and the delivery of what they find."""

#: `config.cli` checks this, because another distribution may install a package of the same name.
OWNER = "descant"
