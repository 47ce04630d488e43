"""An alert, and what it found, in words. Code writes every figure."""

from collections.abc import Mapping
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any
from zoneinfo import ZoneInfo

from agents.metrics.results import shown
from scheduler.models import Alert, Firing
from workspace.common.text import counted, shorten


def amount(value: str | float, unit: str, apart_from: str | None = None) -> str:
    """To two decimals or three digits, or as many more as keep it on its own side of `apart_from`."""
    number = Decimal(str(value))
    written = len(f"{number:f}".partition(".")[2].rstrip("0"))
    places = written and max(2, min(written, 2 - number.adjusted()))
    rounded = number.quantize(Decimal(10) ** -places, ROUND_HALF_UP, Context(prec=400))
    if apart_from is not None and rounded.compare(Decimal(apart_from)) != number.compare(Decimal(apart_from)):
        rounded = number
    return _with_unit(rounded, unit)


def _with_unit(number: Decimal, unit: str) -> str:
    return f"{number:,f}{unit if unit in ('', '%') else f' {unit}'}"


def limit_of(alert: Alert) -> str:
    return _with_unit(Decimal(alert.threshold), alert.unit)


def segment(by: Mapping[str, Any]) -> str:
    return ", ".join(f"{_spoken(name)} {_on_one_line(value)}" for name, value in by.items())


def name_of(alert: Alert) -> str:
    name = _spoken(alert.metric["metrics"][0])
    return name[:1].upper() + name[1:]


def default_title(alert: Alert) -> str:
    return shorten(f"{name_of(alert)} {alert.direction} {limit_of(alert)}", 80)


def filters_of(alert: Alert) -> list[str]:
    return [
        f"where {_spoken(name)} is {shorten(' or '.join(map(_on_one_line, values)), 200)}"
        for name, values in alert.metric.get("filters", {}).items()
    ]


def in_words(alert: Alert) -> str:
    asked = alert.metric
    dates = [
        f"from {asked['start']}" if "start" in asked else "",
        f"before {asked['end']}" if "end" in asked else "",
    ]
    details = [
        asked.get("period") or " ".join(filter(None, dates)),
        f"its latest {asked['grain']}" if "grain" in asked else "",
        f"for each {' and '.join(map(_spoken, asked['by']))}" if "by" in asked else "",
        *filters_of(alert),
    ]
    which = f" ({', '.join(filter(None, details))})" if any(details) else ""
    sent = f"Sent to {', '.join(alert.email_to)}" if alert.email_to else "Sent to nobody"
    crossing = f"{name_of(alert)}{which} goes {alert.direction} {limit_of(alert)}"
    return f"{crossing}. Checked every {_interval(alert.every_minutes)}. {sent}."


def about(firing: Firing) -> str:
    """The foot of its email, for a reader who has never seen the chat."""
    alert, zone = firing.alert, firing.alert.member.tenant.timezone
    at = firing.at.astimezone(ZoneInfo(zone))
    return (
        f"{alert.member.email} set up this alert. It was checked on {at.day} {at:%B %Y, %H:%M} ({zone}), "
        "and won't write again until the value has recovered and crossed once more."
    )


def _interval(minutes: int) -> str:
    unit, size = next(each for each in (("day", 1440), ("hour", 60), ("minute", 1)) if not minutes % each[1])
    return unit if minutes == size else counted(minutes // size, unit)


def _spoken(name: str) -> str:
    return name.replace("_", " ")


def _on_one_line(value: Any) -> str:
    return shorten(" ".join(shown(value).split()), 100)
