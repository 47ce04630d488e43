"""The page that shows what one member has: sources, tables, columns and row counts, with the rule behind each."""
