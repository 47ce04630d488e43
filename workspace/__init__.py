"""Who is asking, what their tenant has written down, and the helpers that every other package shares."""

#: `config.cli` checks this, because another distribution may install a package of the same name.
OWNER = "descant"
