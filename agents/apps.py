from django.apps import AppConfig


class AgentsConfig(AppConfig):
    name = "agents"
    label = "agents"

    def ready(self) -> None:
        import agents.runs.forgetting
        import agents.tools.integration_edits  # noqa: F401  Its receiver checks edits, which web processes take.
