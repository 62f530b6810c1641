"""allauth's forms, where Wellkept asks for more."""

from typing import Any

from allauth.account.forms import SetPasswordForm
from django import forms
from django.utils import timezone

from accounts.actor import Actor
from accounts.models import Person
from accounts.people import set_own_email


class FirstPasswordForm(SetPasswordForm):
    """A password is no use without an email to sign in with, so someone who has none gives both."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not self.user.email:
            self.fields["email"] = forms.EmailField(
                label="Email", max_length=254, help_text="You will sign in with it."
            )
            self.order_fields(["email"])

    def clean_email(self) -> str:
        email = str(self.cleaned_data["email"]).lower()
        if Person.objects.filter(email=email).exclude(id=self.user.id).exists():
            raise forms.ValidationError("Someone else already signs in with this address.")
        return email

    def save(self) -> None:
        if email := self.cleaned_data.get("email"):
            set_own_email(actor=Actor.of(self.user), email=email, now=timezone.now())
        super().save()
