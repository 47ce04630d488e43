"""Two invented applications that were written apart from the drafter, to judge its drafts by.

Each module has `load(url)`, `TENANT_KEYS`, `NEEDED`, `UNSEEN` and `foreign_marks(key)`. A row that one tenant
owns has that tenant's mark in a text column. A row that several may see, such as a shared user's, has none.
All names and secrets are made up.
"""

import hashlib

TENANTS = range(1, 13)


def mark(tenant: int) -> str:
    return f"mk{tenant:02}q"


def marks_of_all_but(tenant: int) -> list[str]:
    return [mark(other) for other in TENANTS if other != tenant]


def noise(*seed: object, length: int = 40) -> str:
    """Hexadecimal digits that look random, and are the same in every run."""
    return hashlib.sha512(repr(seed).encode()).hexdigest()[:length]
