from django.apps import AppConfig


class IntegrationsConfig(AppConfig):
    name = "datasources.integrations"
    label = "integrations"
