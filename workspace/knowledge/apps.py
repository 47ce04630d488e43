from django.apps import AppConfig


class KnowledgeConfig(AppConfig):
    name = "workspace.knowledge"
    label = "knowledge"
