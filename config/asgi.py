import os

from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
http = get_asgi_application()  # Loads the models that the imports below need.

from channels.routing import ProtocolTypeRouter, URLRouter  # noqa: E402
from django.urls import path, re_path  # noqa: E402

from agents.api.live.consumer import ConversationConsumer, NoSuchSocket  # noqa: E402
from config.http.body_limit import BodyLimit  # noqa: E402
from config.http.mcp_route import with_mcp  # noqa: E402
from config.http.static_files import with_static_files  # noqa: E402

sockets = [
    path("ws/v1/conversations/<uuid:id>", ConversationConsumer.as_asgi()),
    re_path("", NoSuchSocket.as_asgi()),
]
application = ProtocolTypeRouter(
    {"http": with_static_files(BodyLimit(with_mcp(http))), "websocket": URLRouter(sockets)}
)
