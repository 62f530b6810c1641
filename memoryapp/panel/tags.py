"""Template tags and filters. Every template has them without a {% load %}."""

import json
from datetime import datetime
from typing import Any

from django import template
from django.templatetags.static import static
from django.utils import dateformat
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from memoryapp.common.fields import Retention
from memoryapp.models import Purpose
from memoryapp.panel import wording
from memoryapp.panel.diff import word_diff

register = template.Library()
DIFF_ELEMENTS = {"same": "span", "removed": "del", "added": "ins"}
SECONDS_IN = {"day": 86_400, "hour": 3600, "minute": 60, "second": 1}


@register.filter
def say(value: str, group: str) -> str:
    return wording.term(group, value).label


@register.filter
def meaning(value: str, group: str) -> str:
    return wording.term(group, value).meaning


@register.filter
def tone(value: str, group: str) -> str:
    return wording.term(group, value).tone


@register.filter(expects_localtime=True)
def when(moment: datetime) -> SafeString:
    return format_html('<time datetime="{}">{}</time>', moment.isoformat(), dateformat.format(moment, "j F Y, H:i"))


register.filter(wording.memories)


@register.filter
def periods(settings: Purpose) -> list[tuple[str, int | None]]:
    """For how many days a purpose keeps each thing that it keeps at all."""
    return [each for each in Retention(**settings.retention) if each[0] != "payloads" or settings.keep_payloads]


@register.filter
def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


@register.filter
def as_indented_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2)


@register.filter
def span(seconds: int) -> str:
    """In the largest unit that divides it."""
    unit, size = next(each for each in SECONDS_IN.items() if seconds % each[1] == 0)
    return f"{seconds // size} {unit}{'' if seconds == size else 's'}"


@register.simple_tag
def badge(value: str, group: str) -> SafeString:
    term = wording.term(group, value)
    return format_html('<span class="badge {}">{}</span>', term.tone, term.label)


@register.simple_tag
def icon(name: str) -> SafeString:
    return format_html('<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', static("icons.svg"), name)


@register.simple_tag
def diff(before: str, after: str, without: str = "") -> SafeString:
    """Both wordings in one or, `without` what was "added" or "removed", one side of a pair."""
    texts = (after, before) if without == "added" else (before, after)
    elements = DIFF_ELEMENTS | ({"added": "del"} if without == "added" else {})
    runs = ((elements[run.change], run.text) for run in word_diff(*texts) if not without or run.change != "removed")
    return format_html_join("", "<{0}>{1}</{0}>", runs)


@register.simple_tag(takes_context=True)
def at_cursor(context: Any, parameter: str, cursor: str | None = None) -> str:
    """This page's address, with one of its lists at a cursor or else at its start."""
    query = context.request.GET.copy()
    query.setlist(parameter, [cursor] if cursor else [])
    return f"{context.request.path}?{query.urlencode()}"
