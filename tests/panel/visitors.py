"""People who use the panel through Django's test client."""

import html
import re
from urllib.parse import urlsplit

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import reverse
from django.utils import timezone
from django.utils.html import strip_tags

from accounts.actor import Actor
from accounts.inputs import NewKey, NewPanelLink, parse
from accounts.keys import authenticate, create_key
from accounts.links import panel_link
from accounts.people import add_person
from memoryapp.conversations.inputs import Remembering
from memoryapp.conversations.privacy import set_remembering
from memoryapp.recall.inputs import NewContext
from memoryapp.recall.recall import recall
from memoryapp.records.inputs import NewRecord
from memoryapp.records.remember import remember
from memoryapp.summaries.jobs import NewSummary, request_summary

BACKEND = "allauth.account.auth_backends.AuthenticationBackend"
POLICY = {"purpose": "release", "instructions": "Judge it.", "rules.0.key": "tests.load", "rules.0.equals": '"passed"'}
POLICY_FILE = """
[release]
purpose = "release"
instructions = "Judge it."
rules = [{key = "tests.load", equals = "passed"}]
"""


def a_pattern():
    origin = {"source": "Ours", "revision": "1", "licence": "MIT"}
    return origin | {"content": SimpleUploadedFile("system.md", b"Weigh the evidence.")}


def url(name, *args):
    return reverse(f"panel:{name}", args=args)


def words(response):
    """What a page says, without its markup."""
    return re.sub(r"\s+", " ", html.unescape(strip_tags(response.text)))


class Visitor:
    """Someone who is signed in. They can also write and recall without the panel, to set a scene."""

    def __init__(self, handle, role="member", tenant="mesa"):
        self.person = add_person(tenant=tenant, handle=handle, role=role, now=timezone.now())
        self.client = Client()
        self.client.force_login(self.person, BACKEND)

    @property
    def actor(self):
        self.person.refresh_from_db()
        return Actor.of(self.person)

    def opens(self, name, *args, **query):
        return self.client.get(url(name, *args), query)

    def sends(self, name, /, *args, **form):
        return self.client.post(url(name, *args), form, follow=True)

    def says(self, text, now=None, **fields):
        new = parse(NewRecord, {"purpose": "release", "text": text} | fields)
        return remember(actor=self.actor, new=new, now=now or timezone.now()).record

    def asks(self, query, **fields):
        request = parse(NewContext, {"purpose": "release", "query": query} | fields)
        return recall(actor=self.actor, request=request, now=timezone.now()).context

    def summarises(self, *records):
        new = NewSummary(purpose="release", records=[record.id for record in records])
        return request_summary(actor=self.actor, new=new, now=timezone.now())

    def confirms(self, preview, to=None, **form):
        """Press the button of a preview, with its boxes as they are shown."""
        shown = dict(re.findall(r'<input type="hidden"[^>]* name="(preview|count)" value="([^"]*)"', preview.text))
        shown["take"] = re.findall(r'name="take" value="([^"]*)"[^>]* checked>', preview.text)
        return self.client.post(to or preview.wsgi_request.get_full_path(), shown | form, follow=True)

    def erases(self, record, **query):
        return self.confirms(self.opens("erase", records=record.id, **query), understood="on")

    def forgets_chat(self, name="surprise"):
        change = Remembering(purpose="release", remember=False)
        set_remembering(actor=self.actor, conversation=name, change=change, now=timezone.now())
        return self.opens("conversations").context["private"].items[0]

    def assistant(self, **fields):
        new = NewKey(kind="agent", name="Desk assistant", **fields)
        return authenticate(token=create_key(actor=self.actor, new=new, now=timezone.now())[1], now=timezone.now())

    def is_suggested(self, text, **fields):
        new = parse(NewRecord, {"purpose": "release", "text": text} | fields)
        return remember(actor=self.assistant(), new=new, now=timezone.now()).record.proposals.get()

    def shares(self, context, staff, what="context"):
        who = f"handle:{staff.person.handle}"
        return (
            self.sends("share", context.id, what=what, who=who, expires_at="2999-01-01T00:00").context["given"].items[0]
        )

    def holds(self, **form):
        return self.sends("holds", reason="An audit.", **form).context["found"].items[0]

    def assesses(self, **form):
        usual = {"policy": "release", "applies_to": "build-41", "question": "Is the build ready?", "provider": "none"}
        return self.sends("assess", **usual | form)

    def makes_key(self, kind, name="Helper"):
        return create_key(actor=self.actor, new=NewKey(kind=kind, name=name), now=timezone.now())

    def comes_by_link(self, app_secret, **fields):
        """Sign in again, this time by an application's link."""
        app = authenticate(token=app_secret, on_behalf_of=self.person.handle, now=timezone.now())
        self.client.post(urlsplit(panel_link(actor=app, new=NewPanelLink(**fields), now=timezone.now()).url).path)
        return self
