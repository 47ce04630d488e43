from django.apps import AppConfig


class MediaConfig(AppConfig):
    name = "datasources.integrations.media"
    label = "media"
