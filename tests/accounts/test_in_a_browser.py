"""Single sign-on and passkeys in Chromium, which enforces the content security policy."""

import shutil
from urllib.parse import urlsplit

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.accounts.factors import code_for
from tests.accounts.identity_provider import identity_provider
from tests.support.servers import free_port, missing
from tests.system.browser.audit import AXE, faults_of

pytestmark = pytest.mark.long

AUTHENTICATOR = {"protocol": "ctap2", "transport": "internal", "hasUserVerification": True, "isUserVerified": True}


def test_signing_in_by_the_provider_then_with_a_passkey(service):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or missing("Chromium")
    service.key("morgan", role="admin")
    with identity_provider() as issuer, sync_playwright() as playwright:
        httpx.put(f"{issuer}/users/s-1", json={"preferred_username": "alice"}, trust_env=False).raise_for_status()
        # A passkey belongs to a host's name, never to an IP address.
        service.url = address = f"http://localhost:{free_port()}"
        oidc = {"URL": issuer, "CLIENT_ID": "wellkept", "CLIENT_SECRET": "x", "TENANT": "mesa", "ADD_PEOPLE": "all"}
        service.start(worker=False, URL=address, **{f"OIDC_{name}": value for name, value in oidc.items()})
        page = playwright.chromium.launch(executable_path=chromium).new_page(base_url=address)
        page.set_default_timeout(10_000)
        page.add_init_script(AXE)
        # The provider's page links a style sheet on the internet.
        page.route(lambda url: urlsplit(url).hostname not in ("localhost", "127.0.0.1"), lambda route: route.abort())
        violations = []
        page.on("console", lambda said: "Content Security" in said.text and violations.append(said.text))
        devtools = page.context.new_cdp_session(page)
        devtools.send("WebAuthn.enable")
        device = devtools.send("WebAuthn.addVirtualAuthenticator", {"options": AUTHENTICATOR})

        def press(name, heading=None):
            page.get_by_role("button", name=name).or_(page.get_by_role("link", name=name)).first.click()
            if heading:
                expect(page.get_by_role("heading", level=1)).to_have_text(heading)
                page.wait_for_load_state()
                assert faults_of(page) == [], heading

        def sign_in(heading):
            page.context.clear_cookies()
            page.goto("/settings")
            press("Sign in with your organisation")
            page.get_by_placeholder("sub").fill("s-1")
            press("Authorize", heading)

        sign_in("Settings")
        press("Manage sign-in", "Signing in")
        press("Add a passkey", "Add a passkey")
        page.get_by_label("Name").fill("<b>Laptop</b>")
        press("Add the passkey", "Your recovery codes")
        press("Done", "Signing in")
        press("Add an app", "Add an authenticator app")
        page.get_by_label("Code from the app").fill(code_for(page.locator("#secret").input_value()))
        press("Add the app", "Signing in")

        sign_in("One more step")
        press("Use a passkey", "Settings")
        press("Manage sign-in")
        press("Remove <b>Laptop</b>", "Remove this passkey?")

        devtools.send("WebAuthn.clearCredentials", device)
        sign_in("One more step")
        press("Use a passkey")
        expect(page.get_by_role("alert")).to_contain_text("The passkey was not given")
        assert violations == []
