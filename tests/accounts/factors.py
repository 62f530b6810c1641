"""An authenticator app, as a person would use one."""

import base64
import re
import time

from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP
from django.urls import reverse


def code_for(secret, later=0):
    """Work the code out with another library than the server's. A code works once, so a second use needs `later`."""
    return TOTP(base64.b32decode(secret), 6, SHA1(), 30).generate(int(time.time()) + later).decode()


def add_app(client):
    """Return the app's secret, and the recovery codes."""
    secret = re.search(r'id="secret"[^>]* value="(\w+)"', client.get(reverse("mfa_activate_totp")).text)[1]
    shown = client.post(reverse("mfa_activate_totp"), {"code": code_for(secret)}, follow=True)
    if "Confirm that it is you" in shown.text:
        shown = client.post(
            shown.redirect_chain[-1][0], {"code": code_for(secret, -30 if time.time() % 30 < 28 else 0)}, follow=True
        )
    return secret, re.search(r'<pre id="codes">([\d\s]+)', shown.text)[1].split()


def actor_in(client):
    return client.get(reverse("account_inactive")).wsgi_request.actor


def gives(client, code):
    """Answer the second step of a sign-in, and return who is then signed in."""
    client.post(reverse("mfa_authenticate"), {"code": code})
    return actor_in(client)
