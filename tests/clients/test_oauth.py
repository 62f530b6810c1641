"""The official MCP SDK signs in by itself, and a person consents in Chromium."""

import asyncio
import shutil

import httpx2
import mcp
import pytest
from django.utils import timezone
from mcp.client.oauth import BrowserAuth
from mcp.client.streamable_http import streamable_http_client
from oauth2_provider.models import AccessToken, RefreshToken
from playwright.async_api import async_playwright

from accounts.models import Key
from accounts.people import add_person
from tests.oauth.flow import Connector
from tests.panel.visitors import Visitor
from tests.support.servers import missing

PASSWORD = "a long walk by the canal"
LISTING = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


@pytest.mark.long
def test_the_sdk_signs_in_through_a_browser_and_refreshes(live):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or missing("Chromium")
    alice = add_person(tenant="mesa", handle="alice", email="alice@mesa.example", now=timezone.now())
    alice.set_password(PASSWORD)
    alice.save()
    faults, visits = [], []

    async def consent(page, address):
        await page.goto(address)
        await page.get_by_label("Email").fill(alice.email)
        await page.locator("[type=password]").fill(PASSWORD)
        await page.locator("[type=password]").press("Enter")
        await page.locator("[name=default_purpose]").fill("Cooking")
        await page.get_by_label("Save without asking").check()
        await page.get_by_role("button", name="Allow", exact=True).click()

    async def chat():
        async with async_playwright() as playwright, await playwright.chromium.launch(executable_path=chromium) as tabs:
            page = await tabs.new_page()
            page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message))

            async def open_url(address):
                visits.append(asyncio.create_task(consent(page, address)))

            async with (
                asyncio.timeout(45),
                httpx2.AsyncClient(auth=BrowserAuth("Desk", open_url=open_url), timeout=30) as http,
                mcp.Client(streamable_http_client(f"{live.url}/mcp", http_client=http)) as client,
            ):
                saved = await client.call_tool("remember", {"text": "I am vegetarian."})
                await visits[0]
                await AccessToken.objects.aupdate(expires=timezone.now())
                return saved.structured_content, (await client.call_tool("recall", {})).structured_content

    saved, recalled = asyncio.run(chat())
    assert (saved["status"], len(visits), faults) == ("saved", 1, [])
    assert "I am vegetarian." in recalled["message"]
    key = Key.objects.get()
    assert (key.name, key.kind, key.person, key.purposes) == ("Desk", "agent", alice, ["cooking"])
    assert RefreshToken.objects.filter(token_family=key.id).count() == 2


def test_mcp_says_where_to_sign_in_and_takes_calls_from_the_clients_own_site(live, settings):
    settings.CONFIGURED_URL, site = live.url, "https://assistant.example"
    desk, back = Connector(redirect_uris=[f"{site}/back"]), {"redirect_uri": f"{site}/back"}
    issued = desk.exchange(desk.code(Visitor("alice"), resource=f"{live.url}/mcp", **back), **back)

    def call(token, origin):
        headers = {"Authorization": f"Bearer {token}".strip(), "Origin": origin, "Accept": "application/json, */*"}
        return httpx2.post(f"{live.url}/mcp", json=LISTING, headers=headers, trust_env=False, timeout=60)

    challenge = f'Bearer resource_metadata="{live.url}/.well-known/oauth-protected-resource/mcp"'
    assert [call(token, site).headers["WWW-Authenticate"] for token in ("", "old")] == [challenge] * 2
    assert "propose_erasure" in call(issued["access_token"], site).text
    assert call(issued["access_token"], "https://other.example").status_code == 403
