from django.apps import AppConfig


class KeysConfig(AppConfig):
    name = "workspace.keys"
    label = "keys"
