"""Where Descant fails its askers, what would mend that, and whether it did. Only the operator sees any of it."""
