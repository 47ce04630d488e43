"""Celery's result backend, cut down to counting a chord's parts. No task returns anything, and none is awaited."""

from typing import Any

from celery.backends.redis import RedisBackend


class ChordCounter(RedisBackend):
    def store_result(self, *arguments: Any, **options: Any) -> None:
        pass

    # These would subscribe to each result, on a connection that nobody reads.
    def on_task_call(self, producer: Any, task_id: str) -> None:
        pass

    def add_pending_result(self, result: Any, *arguments: Any, **options: Any) -> Any:
        return result

    def remove_pending_result(self, result: Any) -> Any:
        return result
