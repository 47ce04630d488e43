"""What the pages that edit a part of descant.yaml share."""

from typing import Any

import yaml
from django import forms
from django.utils.html import format_html_join

from config.ops.admin.secrets import SecretField, WriteOnly
from config.ops.errors import SetupError
from config.ops.manifest.document import Document
from workspace.common.errors import Problem
from workspace.tenants.admin_editing import EditingAdmin, text_area


def with_code(text: str) -> str:
    """As HTML, with what stands between backticks set as code. Everything is escaped."""
    parts = text.split("`")
    pairs = zip(parts[::2], [*parts[1::2], ""], strict=False)
    return format_html_join("", "{}<code>{}</code>", pairs) if text else ""


class ManifestAdmin(EditingAdmin):
    refusals = (Problem, SetupError)


class _Typed(Document):
    TOP_LEVEL = "`key: value` lines"


class YamlField(SecretField):
    def __init__(self, *, write_only: bool = False, rows: int = 16, **options: Any) -> None:
        widget = WriteOnly(text_area(rows)) if write_only else text_area(rows)
        super().__init__(widget=widget, max_length=500_000, strip=False, **options)

    def prepare_value(self, value: Any) -> str:
        if not value:
            return ""
        return value if isinstance(value, str) else yaml.safe_dump(value, sort_keys=False, allow_unicode=True)

    def clean(self, value: Any) -> Any:
        if not (text := super().clean(value)).strip():
            return {}
        try:
            return _Typed("This field", text.encode(), variables=False).data
        except SetupError as error:
            raise forms.ValidationError(str(error)) from None
