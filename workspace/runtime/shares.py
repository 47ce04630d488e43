"""How tenants share something of which there is a fixed number: places, threads or connections."""

import heapq
from collections import Counter
from collections.abc import Hashable
from itertools import count
from typing import Generic, TypeVar

T = TypeVar("T")


def leaves_room(held: int, free: int) -> bool:
    """Whether one who holds so many may have another. Alone, they get three fifths.

    What is taken can't be taken back, so some is kept free for whoever comes next.
    """
    return 2 * held < 3 * free


class Shares(Generic[T]):
    """A queue in which the owner who holds the fewest goes first. Its user does the locking."""

    def __init__(self, size: int, *, keeps_room: bool) -> None:
        self._free, self._keeps_room = size, keeps_room
        self._held = Counter[Hashable]()
        self._waiting: dict[Hashable, list[tuple[tuple[float, ...], int, T]]] = {}
        self._arrivals = count()

    @property
    def has_waiting(self) -> bool:
        return bool(self._waiting)

    def add(self, owner: Hashable, item: T, rank: tuple[float, ...] = ()) -> None:
        """Of one owner's items, the lowest rank goes first, and then the earliest."""
        heapq.heappush(self._waiting.setdefault(owner, []), (rank, next(self._arrivals), item))

    def take(self) -> tuple[Hashable, T] | None:
        """The next item, if there is room for it. Its owner holds one more until `give_back`."""
        if not (self._free and self._waiting):
            return None
        owner = min(self._waiting, key=lambda each: (self._held[each], self._waiting[each][0][:2]))
        if self._keeps_room and not leaves_room(self._held[owner], self._free):
            return None
        *_, item = heapq.heappop(self._waiting[owner])
        if not self._waiting[owner]:
            del self._waiting[owner]
        self._held[owner] += 1
        self._free -= 1
        return owner, item

    def give_back(self, owner: Hashable) -> None:
        self._free += 1
        self._held[owner] -= 1
        if not self._held[owner]:
            del self._held[owner]

    def withdraw(self, owner: Hashable, item: T) -> bool:
        """False if it has been taken already."""
        before = self._waiting.pop(owner, [])
        if after := [entry for entry in before if entry[2] is not item]:
            self._waiting[owner] = sorted(after)
        return len(after) < len(before)
