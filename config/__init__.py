"""Settings and wiring, and in `ops` everything that an operator runs."""

#: `config.cli` checks this, because another distribution may install a package of the same name.
OWNER = "descant"

#: Here and not in the package's metadata, so that a checkout runs without being installed.
VERSION = "0.1.0"
