from django.apps import AppConfig


class TenantsConfig(AppConfig):
    name = "workspace.tenants"
    label = "tenants"
