"""Plain detail: no query's text, thinking, token counts or cost.

Everything is stored in full, and passes through these allow-lists on its way out. A route, an event or a field that
they don't name is withheld.
"""
