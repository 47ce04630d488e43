from django.apps import AppConfig


class VerifiedConfig(AppConfig):
    name = "agents.verified"
    label = "verified"
    verbose_name = "Verified queries"
