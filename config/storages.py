"""Where files are kept."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured


def for_artifacts(url: str, home: Path) -> dict[str, Any]:
    """S3's credentials, region and endpoint come from boto3's own variables."""
    if not url:
        private = {"file_permissions_mode": 0o600, "directory_permissions_mode": 0o700}
        options = {"location": home / "artifacts", **private}
        return {"BACKEND": "django.core.files.storage.FileSystemStorage", "OPTIONS": options}
    if (parts := urlsplit(url)).scheme != "s3" or not parts.netloc or "@" in parts.netloc:
        raise ImproperlyConfigured("DESCANT_FILES_URL must look like s3://BUCKET or s3://BUCKET/PREFIX.")
    if not (find_spec("storages") and find_spec("boto3")):
        raise ImproperlyConfigured("DESCANT_FILES_URL needs the extra: pip install 'descant[s3]'.")
    # By default, django-storages holds all of an open file in memory.
    options = {"bucket_name": parts.netloc, "location": parts.path.strip("/"), "max_memory_size": 2**20}
    return {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": options}
