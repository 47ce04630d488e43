from django.apps import AppConfig


class MetricsConfig(AppConfig):
    name = "datasources.metrics"
    label = "metrics"
