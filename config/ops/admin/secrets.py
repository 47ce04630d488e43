"""Fields that can be written but never read, not even when their form comes back with a mistake."""

from typing import Any

from django import forms
from django.utils.html import format_html
from django.utils.safestring import SafeString

#: Stands for a value that was typed before the form came back, and not again.
_LOST = "\x00lost"
_AGAIN = (
    "It was not saved, and is not sent back to you. Type it again, or reload the page to keep the old one."
)


class WriteOnly(forms.Widget):
    """Wraps a widget. An empty field means "keep what is stored", so one that lost its text has to say so."""

    def __init__(self, inner: forms.Widget) -> None:
        super().__init__()
        self._inner = inner

    def value_from_datadict(self, data: Any, files: Any, name: str) -> str:
        return data.get(name) or (_LOST if data.get(f"{name}-again") else "")

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        empty = self._inner.render(name, "", attrs, renderer)
        if not value:
            return empty
        again = '<div>{}<input type="hidden" name="{}-again" value="1"><p class="errornote">{}</p></div>'
        return format_html(again, empty, name, _AGAIN)


class SecretField(forms.CharField):
    def clean(self, value: Any) -> Any:
        if value == _LOST:
            raise forms.ValidationError("Type it again.")
        return super().clean(value)
