from django.apps import AppConfig


class WebChatConfig(AppConfig):
    name = "agents.chat.web"
    label = "webchat"
