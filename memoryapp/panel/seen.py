"""Noticing that what a page showed has changed by the time that its form is sent.

A page's forms carry a digest of each value that they rest on, in a hidden field which `{% csrf_token %}` adds.
"""

import json
from functools import cache
from typing import Any, cast

from django import forms, template
from django.http import HttpRequest, QueryDict
from django.template.defaulttags import CsrfTokenNode
from django.utils.html import format_html

from accounts.tokens import keyed_digest

FIELD = "seen"
CHANGED = "This was changed after you opened the page, so nothing was saved."
register = template.Library()


class Seen:
    """The digests that came with a request, and those that its page will carry."""

    def __init__(self, request: HttpRequest) -> None:
        self.sent = dict(pair.partition(":")[::2] for pair in request.POST.get(FIELD, "").split())
        self.shown: dict[str, str] = {}

    def still(self, name: str, value: object) -> bool:
        """Note that the page shows this value, and say whether the page that was sent showed the same."""
        digest = self.shown[name] = keyed_digest("seen", json.dumps(value, sort_keys=True, default=str))[:16]
        return self.sent.get(name, digest) == digest

    def whole(self, form: forms.Form, version: object) -> None:
        """Refuse a form that replaces a whole thing, such as a policy, for as long as it rests on an old version."""
        name = type(form).__name__
        if not self.still(name, version):
            self.shown[name] = self.sent[name]
            if form.is_bound:
                advice = "Open it again to see the change. What you typed is still here, to copy from."
                form.add_error(None, f"{CHANGED} {advice}")


class Watching(forms.Form):
    """A form that rests on its `initial` values. If one has changed, the form comes back with the newer value there,
    and all else as it was typed. So saving it again keeps both changes."""

    overtaken: list[str]

    def watch(self, seen: Seen) -> None:
        # A field with no initial value is watched too, since someone may give it one.
        names = [name for name, field in self.fields.items() if self.initial and not hasattr(field, "suggests")]
        form = type(self).__name__
        self.overtaken = [name for name in names if not seen.still(f"{form}.{name}", self.initial.get(name))]

    def full_clean(self) -> None:
        super().full_clean()
        fields = [self[name] for name in self.overtaken if name in self.fields and name in self.changed_data]
        if not (self.is_bound and fields):
            return
        self.errors.clear()
        self.add_error(None, f"{CHANGED} The form now has that change, and the rest of yours. Check it and save again.")
        data = cast(QueryDict, self.data).copy()
        for field in fields:
            if not field.is_hidden:
                self.add_error(field.name, f"This was changed meanwhile. Your page had {_as_sent(field)}.")
            newer = field.field.prepare_value(field.initial)
            data.setlist(field.html_name, list(newer) if isinstance(newer, list | tuple) else [newer])
        self.data = data


@cache
def watching(form_class: type[forms.Form]) -> type[Watching]:
    # The form's own class comes first, so that it still decides which fields there are.
    bases = (Watching,) if form_class is forms.Form else (form_class, Watching)
    return type(form_class.__name__, bases, {})


def _as_sent(field: forms.BoundField) -> str:
    if isinstance(field.data, bool):
        return "it ticked" if field.data else "it unticked"
    labels = {str(value): str(label).partition(":")[0] for value, label in getattr(field.field, "choices", [])}
    values = field.data if isinstance(field.data, list) else (field.data or "").splitlines()
    return ", ".join(f"“{labels.get(value, value)}”" for value in values if value) or "nothing here"


class TokenAndSeen(CsrfTokenNode):
    def render(self, context: Any) -> str:
        token, seen = super().render(context), context.get(FIELD)
        if not (isinstance(seen, Seen) and seen.shown):
            return token
        digests = " ".join(f"{name}:{digest}" for name, digest in seen.shown.items())
        return format_html('{}<input type="hidden" name="{}" value="{}">', token, FIELD, digests)


@register.tag
def csrf_token(parser: object, token: object) -> TokenAndSeen:
    """Replace Django's tag, which every form has already."""
    return TokenAndSeen()
