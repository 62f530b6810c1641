"""A password reset, from WELLKEPT_EMAIL_URL to a real SMTP server on loopback."""

import re
import runpy
import socket
import ssl
from email import message_from_bytes, policy

import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from django.test import Client
from django.utils import timezone

from accounts.people import add_person
from memoryapp.project import settings as real_settings

pytestmark = [pytest.mark.django_db, pytest.mark.long]

EMAIL, PASSWORD = "ines@example.com", "a long new password"


class Mailbox(list):
    async def handle_DATA(self, server, session, envelope):
        self.append((session.authenticated, envelope.rcpt_tos, envelope.content))
        return "250 OK"


@pytest.fixture
def smtp(settings, monkeypatch, tmp_path):
    servers = []

    def start(scheme, certified="127.0.0.1"):
        authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert(certified).configure_cert(tls)
        authority.cert_pem.write_to_path(tmp_path / "authority.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        secured = {"smtp": {}, "smtp+tls": {"tls_context": tls}, "smtp+ssl": {"ssl_context": tls}}[scheme]

        def check(server, session, envelope, mechanism, login):
            return AuthResult(success=tuple(login) == (b"me", b"p@ss"))

        options = {"authenticator": check, "auth_require_tls": False, "server_hostname": "localhost"}
        servers.append(Controller(Mailbox(), "127.0.0.1", port, **options, **secured))
        servers[-1].start()
        monkeypatch.setenv("WELLKEPT_EMAIL_URL", f"{scheme}://me:p%40ss@127.0.0.1:{port}")
        for name, value in runpy.run_path(real_settings.__file__).items():
            if name.startswith("EMAIL_"):
                setattr(settings, name, value)
        add_person(tenant="mesa", handle="ines", email=EMAIL, now=timezone.now())
        return servers[-1].handler

    yield start
    for server in servers:
        server.stop()


@pytest.mark.parametrize("scheme", ["smtp", "smtp+tls", "smtp+ssl"])
def test_a_reset_link_arrives_and_sets_the_password(smtp, scheme):
    mailbox, browser = smtp(scheme), Client()
    for address in ("nobody@example.com", EMAIL):
        assert browser.post("/account/password/reset/", {"email": address}).status_code == 302
    [(authenticated, recipients, content)] = mailbox
    assert (authenticated, recipients) == (True, [EMAIL])
    link = re.search(r"http://\S+", message_from_bytes(content, policy=policy.default).get_content())[0]
    browser.post(browser.get(link).url, {"password1": PASSWORD, "password2": PASSWORD})
    assert Client().post("/account/login/", {"login": EMAIL, "password": PASSWORD}).status_code == 302


@pytest.mark.parametrize("scheme", ["smtp+tls", "smtp+ssl"])
def test_a_server_with_anothers_certificate_gets_nothing_and_the_page_gives_nobody_away(smtp, scheme, caplog):
    mailbox = smtp(scheme, certified="other.example")
    assert Client().post("/account/password/reset/", {"email": EMAIL}).status_code == 302
    assert mailbox == []
    assert "was not sent (SSLCertVerificationError)" in caplog.text
