from django.apps import AppConfig


class BoardsConfig(AppConfig):
    name = "agents.boards"
    label = "boards"
