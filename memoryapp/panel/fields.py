"""Form fields and filter bars. They only turn what a browser sends into values, which the operations validate."""

import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, TypeVar

from django import forms
from django.core.exceptions import ValidationError
from django.utils.text import slugify
from django.utils.translation import gettext_lazy as _

from accounts.errors import Invalid
from accounts.inputs import parse
from memoryapp.common import limits
from memoryapp.common.fields import PurposeName
from memoryapp.common.paging import Page, Paging
from memoryapp.panel.page import Visit, explaining
from memoryapp.panel.wording import Words
from memoryapp.scopes.queries import purpose_names
from memoryapp.text.normalise import in_form

MINUTE = "%Y-%m-%dT%H:%M"
ANY, PURPOSE = _("Any"), _("Purpose")


class Prose(forms.CharField):
    """Text of several lines. Browsers send a line break as CR LF, which is no change to it."""

    def __init__(self, *, rows: int = 4, **kwargs: Any) -> None:
        super().__init__(widget=forms.Textarea({"rows": rows, "dir": "auto"}), **kwargs)

    def to_python(self, value: Any) -> Any:
        return (super().to_python(value) or "").replace("\r\n", "\n")

    def has_changed(self, initial: Any, data: Any) -> bool:
        return bool(self.to_python(self.prepare_value(initial)) != self.to_python(data))


class Lines(Prose):
    """A list, one item a line."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(rows=2, required=False, **kwargs)

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> Any:
        return [line.strip() for line in super().to_python(value).split("\n") if line.strip()]


def purpose_named(typed: str) -> str:
    """Turn a name as people write it, such as "My Travel", into a purpose's. One that is valid already is kept."""
    unaccented = "".join(char for char in in_form("NFKD", typed) if not unicodedata.combining(char))
    for name in (typed, slugify(unaccented, allow_unicode=True)):
        with suppress(Invalid):
            return parse(PurposeName, {"purpose": name}).purpose
    raise ValidationError(_("Name it with the letters a to z and digits, 64 at most, such as “My travel”."))


class Purpose(forms.CharField):
    """A purpose, old or new. A page that includes `parts/purposes.html` suggests the old ones."""

    # Its initial value is only a suggestion, so a change to that is no conflict.
    suggests = True

    def __init__(self, *, label: Words = PURPOSE, **kwargs: Any) -> None:
        suggesting = forms.TextInput({"list": "purposes", "autocomplete": "off", "autocapitalize": "none"})
        super().__init__(label=label, widget=suggesting, **kwargs)

    def to_python(self, value: Any) -> Any:
        return (typed := super().to_python(value)) and purpose_named(typed)


class Purposes(Lines):
    def to_python(self, value: Any) -> Any:
        return [purpose_named(line) for line in super().to_python(value)]


class Moment(forms.DateTimeField):
    """An optional time in the person's zone. The browser shows no seconds, so losing them is no change."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(required=False, widget=forms.DateTimeInput({"type": "datetime-local"}, MINUTE), **kwargs)

    def has_changed(self, initial: Any, data: Any) -> bool:
        return (self.prepare_value(initial).strftime(MINUTE) if initial else "") != (data or "")


class Day(forms.DateField):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(required=False, widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"), **kwargs)


class Count(forms.IntegerField):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(required=False, min_value=1, **kwargs)


class TextFile(forms.FileField):
    """An uploaded file, as its text."""

    def clean(self, data: Any, initial: Any = None) -> str:
        if not (upload := super().clean(data, initial)):
            return ""
        if upload.size > limits.BODY_BYTES:
            raise ValidationError(f"This file is over {limits.BODY_BYTES:,} bytes. Divide it in two.")
        try:
            return str(upload.read().decode("utf-8-sig")).replace("\r\n", "\n")
        except UnicodeDecodeError:
            raise ValidationError("This is not plain text. Save it as Markdown or text, in UTF-8.") from None


class Value(forms.JSONField):
    """A number, true or false, or a structure. Anything else that is typed is text."""

    widget = forms.TextInput
    default_error_messages = {"invalid": _("This starts like a list or a structure, but is not valid JSON.")}

    def to_python(self, value: Any) -> Any:
        try:
            return super().to_python(value)
        except (RecursionError, ValueError, ValidationError):
            if value.lstrip().startswith(("[", "{")):
                raise ValidationError(self.error_messages["invalid"]) from None
            return value.strip()

    def bound_data(self, data: Any, initial: Any) -> Any:
        return forms.fields.InvalidJSONInput(data or "")


def any_of(label: Words, choices: Iterable[tuple[str, Words]], anything: Words = ANY) -> forms.ChoiceField:
    """Make a filter's drop-down list."""
    return forms.ChoiceField(label=label, required=False, choices=[("", anything), *choices])


def one_of(label: Words, choices: Iterable[tuple[str, Words]], **kwargs: Any) -> forms.ChoiceField:
    return forms.ChoiceField(label=label, choices=list(choices), widget=forms.RadioSelect, **kwargs)


def filled(form: forms.Form) -> dict[str, Any]:
    """Return the values of a valid form, less those left empty."""
    return {name: value for name, value in form.cleaned_data.items() if value not in forms.Field.empty_values}


def changed(form: forms.Form) -> dict[str, Any]:
    return {name: form.cleaned_data[name] for name in form.changed_data}


P = TypeVar("P", bound=Paging)
T = TypeVar("T")


class Filters(forms.Form):
    # A link may name a purpose that the list does not offer, which is no error: it only finds nothing.
    purpose = forms.CharField(label=_("Purpose"), required=False, widget=forms.Select)

    def __init__(self, visit: Visit) -> None:
        super().__init__(visit.request.GET)
        self.visit = visit
        names = sorted({*purpose_names(visit.actor), visit.request.GET.get("purpose", "")} - {""})
        self.fields["purpose"].widget.choices = [("", ANY), *((name, name) for name in names)]

    def find(self, model: type[P], query: Callable[[P], Page[T]]) -> Page[T]:
        """Return the page that these filters ask for. If they make no sense it is empty, and the form says why."""
        if self.is_valid():
            with explaining(self):
                return query(parse(model, filled(self) | self.visit.paging().model_dump()))
        return Page([], 0, None)


class DatedFilters(Filters):
    since = Day(label=_("From"))
    until = Day(label=_("To"))
