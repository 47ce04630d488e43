from django.apps import AppConfig


class StoresConfig(AppConfig):
    name = "datasources.stores"
    label = "stores"
