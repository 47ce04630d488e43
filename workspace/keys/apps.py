from django.apps import AppConfig


class KeysConfig(AppConfig):
    name = "workspace.keys"
    label = "keys"

    def ready(self) -> None:
        import workspace.keys.sessions  # noqa: F401  Its receivers also serve `descant changepassword`.
