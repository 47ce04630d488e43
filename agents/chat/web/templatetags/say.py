"""A page's text, in the language of the browser that asked for it."""

from django import template

from agents.chat.web.languages import locale_of
from agents.languages.catalogues import catalogue_for

register = template.Library()


@register.simple_tag(takes_context=True)
def say(context: template.Context, text: str, **values: object) -> str:
    """The result is escaped, so a value stays text."""
    return catalogue_for(locale(context)).gettext(text, **values)


@register.simple_tag(takes_context=True)
def locale(context: template.Context) -> str:
    return locale_of(context["request"])


@register.simple_tag(takes_context=True)
def language(context: template.Context) -> str:
    return catalogue_for(locale(context)).language
