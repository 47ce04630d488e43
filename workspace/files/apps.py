from django.apps import AppConfig


class FilesConfig(AppConfig):
    name = "workspace.files"
    label = "files"
