from django.apps import AppConfig


class SharingConfig(AppConfig):
    name = "agents.sharing"
    label = "sharing"
