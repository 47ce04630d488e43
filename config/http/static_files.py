from pathlib import Path
from typing import Any

from django.apps import apps
from django.conf import settings
from servestatic import ServeStaticASGI


def with_static_files(application: Any) -> Any:
    """Serves each app's `static` folder where it lies, so that nothing has to be collected first."""
    serving = ServeStaticASGI(application, max_age=3600)
    for app in apps.get_app_configs():
        if (folder := Path(app.path) / "static").is_dir():
            serving.add_files(folder, settings.STATIC_URL)
    return serving
