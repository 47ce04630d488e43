from datetime import UTC, datetime
from typing import Any

from celery import Celery, Task
from django.conf import settings

#: Tasks, with the seconds between their runs.
PERIODIC = {"tick": 1, "embed": 3, "sweep_sandboxes": 60, "expire": 300, "refresh": 600, "sweep_files": 5}


def configuration() -> dict[str, object]:
    prefix = {"global_keyprefix": f"{settings.DESCANT_NAMESPACE}:"}
    return {
        "broker_url": settings.REDIS_URL,
        "broker_transport_options": {
            **prefix,
            "socket_connect_timeout": 2,
            "socket_timeout": 5,
            "ack_emulation": False,  # It writes twice for each message, to redeliver what the sweeper would.
        },
        "broker_connection_retry_on_startup": True,
        "broker_connection_max_retries": None,
        # A lost message is the sweeper's job, so nobody waits for Redis to come back.
        "task_publish_retry": False,
        "task_default_queue": "descant",
        # Acks stay early: a late one is redelivered after an hour, while a lease lapses in seconds.
        "task_acks_late": False,
        "task_ignore_result": True,
        # They would be nearly all that Flower lists.
        "task_annotations": {f"descant.{name}": {"send_events": False} for name in PERIODIC},
        "result_backend": f"config.chords:ChordCounter+{settings.REDIS_URL}",
        "result_backend_thread_safe": True,  # Or each thread would open connections of its own.
        "result_backend_transport_options": {**prefix, "retry_policy": {"max_retries": 1}},
        "result_backend_always_retry": True,
        "result_backend_max_retries": 3,
        "result_expires": 3600,
        "redis_socket_connect_timeout": 2,
        "worker_pool": "config.lanes:LanePool",
        "worker_concurrency": settings.DESCANT_WORKER_THREADS,
        "worker_prefetch_multiplier": 0,  # No limit, or a tick would wait in Redis while steps fill their lane.
        "worker_enable_prefetch_count_reduction": False,
        "worker_hijack_root_logger": False,
        "worker_redirect_stdouts": False,
        "imports": ["agents.tasks", "agents.boards.tasks", "scheduler.tasks", "config.ops.upkeep.tasks"],
        # The entries keep no state, so beat needs no file and any number of beats is safe.
        "beat_scheduler": "celery.beat:Scheduler",
        "beat_schedule": {
            name: {"task": f"descant.{name}", "schedule": seconds, "options": {"expires": max(seconds, 5)}}
            for name, seconds in PERIODIC.items()
        },
    }


class Expiring(Task):
    """Celery looks at a task's expiry only when it arrives, and it may then wait in its lane."""

    def __call__(self, *arguments: Any) -> None:
        if not self.request.expires or datetime.fromisoformat(self.request.expires) > datetime.now(UTC):
            self.run(*arguments)


app = Celery("descant", task_cls=Expiring)
app.add_defaults(configuration)
app.set_default()  # Otherwise only this thread would know it.
