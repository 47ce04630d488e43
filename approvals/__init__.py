"""What a person must decide before an action runs, and how the action ended. It knows runs only by id."""

#: `config.cli` checks this, because another distribution may install a package of the same name.
OWNER = "descant"
