from django.apps import AppConfig


class SchedulerConfig(AppConfig):
    name = "scheduler"
    label = "scheduler"

    def ready(self) -> None:
        import scheduler.tools  # noqa: F401  Its receiver checks edits, which web processes take.
