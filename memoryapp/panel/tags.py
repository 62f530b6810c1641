"""Template tags and filters. Every template has them without a {% load %}."""

import json
import re
from collections.abc import Mapping
from datetime import datetime
from difflib import SequenceMatcher
from typing import Any, Literal, NamedTuple

from django import template
from django.template.defaultfilters import pluralize
from django.templatetags.static import static
from django.utils import dateformat, timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.translation import gettext, gettext_noop, pgettext

from memoryapp.common.choices import Kind
from memoryapp.common.fields import Retention
from memoryapp.common.paging import Page
from memoryapp.common.said import Precision, iso_date
from memoryapp.models import Purpose, Record, Revision
from memoryapp.panel import wording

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
    shown = dateformat.format(moment, gettext("j F Y, H:i"))
    return format_html('<time datetime="{}">{}</time>', moment.isoformat(), shown)


SAID_FORMATS: dict[str, str] = {
    Precision.DAY: gettext_noop("j F Y"),
    Precision.MONTH: gettext_noop("F Y"),
    Precision.YEAR: "Y",
}


@register.filter
def said(version: Revision | Mapping[str, Any]) -> str:
    """Show when a revision, or an entry of an import, was said: no more precisely than its source gave it."""
    fields = version if isinstance(version, Mapping) else vars(version)
    at, precision = fields["said_at"], fields.get("said_precision", Precision.TIME)
    if at is None or precision == Precision.UNKNOWN:
        return gettext("Date unknown")
    moment = timezone.localtime(datetime.fromisoformat(at) if isinstance(at, str) else at)
    if precision == Precision.TIME:
        return when(moment)
    day = iso_date(moment, precision, timezone.get_current_timezone())
    return format_html(
        '<time datetime="{}">{}</time>', day, dateformat.format(moment, gettext(SAID_FORMATS[precision]))
    )


register.filter(wording.memories)


@register.filter
def counted(found: Page[Any], nouns: str) -> str:
    """Say how many a list holds. `nouns` is the English singular and plural, such as "entry,entries"."""
    if amount := getattr(found, "amount", None):
        return str(amount)
    if nouns in wording.COUNTS:
        return wording.COUNTS[nouns] % {"count": found.count}
    return f"{found.count} {pluralize(found.count, nouns)}"


@register.filter
def topic(label: str) -> str:
    return pgettext("topic", label)


@register.filter
def uncapitalised(label: str) -> str:
    """Fit a label into a sentence. Only its first letter changes, since German nouns keep their capitals."""
    return label[:1].lower() + label[1:]


@register.simple_tag(takes_context=True)
def part(context: Any, name: str, **values: Any) -> SafeString:
    """Render a template as `include` does, for a translated sentence to hold."""
    with context.push(**values):
        return SafeString(context.template.engine.get_template(name).render(context).strip())


@register.filter
def heading(record: Record) -> str:
    """Name a record's page. Its words stay out of the title, which browsers keep in their history."""
    if record.document:
        return gettext("Part of a document")
    if record.kind == Kind.MESSAGE:
        return gettext("A shared message") if record.shared else gettext("A message")
    if record.kind == Kind.SUMMARY:
        return gettext("A shared summary") if record.shared else gettext("A summary")
    return gettext("A shared memory") if record.shared else gettext("A memory")


@register.filter
def periods(settings: Purpose) -> list[tuple[str, int | None]]:
    """List a purpose's retention periods in days, less the payloads' if it keeps none."""
    return [period for period in Retention(**settings.retention) if period[0] != "payloads" or settings.keep_payloads]


@register.filter
def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


@register.filter
def as_value(value: object) -> str:
    return value if value and isinstance(value, str) else as_json(value)


@register.filter
def as_indented_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2)


@register.filter
def span(seconds: int) -> str:
    """Say a number of seconds in the largest unit that divides it."""
    unit, size = next(pair for pair in SECONDS_IN.items() if seconds % pair[1] == 0)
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
    """Mark up both wordings in one or, `without` what was "added" or "removed", one side of a pair."""
    texts = (after, before) if without == "added" else (before, after)
    elements = DIFF_ELEMENTS | ({"added": "del"} if without == "added" else {})
    runs = ((elements[run.change], run.text) for run in word_diff(*texts) if not without or run.change != "removed")
    return format_html_join("", "<{0}>{1}</{0}>", runs)


@register.simple_tag(takes_context=True)
def at_cursor(context: Any, parameter: str, cursor: str | None = None) -> str:
    """Return this page's address, with one of its lists at a cursor or else at its start."""
    query = context.request.GET.copy()
    query.setlist(parameter, [cursor] if cursor else [])
    return f"{context.request.path}?{query.urlencode()}"


# Scripts written without spaces are compared a character at a time.
UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
WORD = re.compile(rf"(?:[^\W{UNSPACED}]+|\S)\s*|\s+")


class Run(NamedTuple):
    change: Literal["same", "removed", "added"]
    text: str


def word_diff(before: str, after: str) -> list[Run]:
    old, new = WORD.findall(before), WORD.findall(after)
    matcher = SequenceMatcher(None, [word.strip() for word in old], [word.strip() for word in new])
    runs = []
    for operation, old_from, old_to, new_from, new_to in matcher.get_opcodes():
        if operation != "equal":
            runs.append(Run("removed", "".join(old[old_from:old_to])))
        runs.append(Run("same" if operation == "equal" else "added", "".join(new[new_from:new_to])))
    return [run for run in runs if run.text]
