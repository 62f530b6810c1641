from django import forms
from django.contrib.auth.password_validation import validate_password


class SetupForm(forms.Form):
    tenant = forms.CharField(
        label="Organisation", help_text="A short name in lower-case letters, digits and hyphens, such as mesa."
    )
    handle = forms.CharField(label="Your user name", help_text="What applications will call you, such as alice.")
    email = forms.EmailField(label="Email", help_text="You will sign in with it.")
    password = forms.CharField(
        label="Password",
        help_text="At least 10 characters.",
        strip=False,
        validators=[validate_password],
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )
