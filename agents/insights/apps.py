from django.apps import AppConfig


class InsightsConfig(AppConfig):
    name = "agents.insights"
    label = "insights"
