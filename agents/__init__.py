"""Answers a member's message: the loop, its tools and models, the runs that make it durable, and the API."""

#: `config.cli` checks this, because another distribution may install a package of the same name.
OWNER = "descant"
