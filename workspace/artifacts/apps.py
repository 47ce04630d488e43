from django.apps import AppConfig


class ArtifactsConfig(AppConfig):
    name = "workspace.artifacts"
    label = "artifacts"
