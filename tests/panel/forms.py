"""Reading a page's forms and links as a browser does, and sending a form."""

from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import urljoin, urlsplit

from django.urls import resolve


def route(address):
    return resolve(urlsplit(address).path).url_name


@dataclass
class Control:
    name: str
    kind: str
    value: str = ""
    checked: bool = False
    options: list = field(default_factory=list)
    action: str = ""


@dataclass
class Form:
    action: str
    posts: bool
    controls: list = field(default_factory=list)

    @property
    def buttons(self):
        return [control for control in self.controls if control.kind == "submit"]

    @property
    def values(self):
        sent = {}
        for control in self.controls:
            unticked = control.kind in ("checkbox", "radio") and not control.checked
            if control.name and not unticked and control.kind not in ("submit", "file"):
                sent.setdefault(control.name, []).append(control.value)
        return sent

    def send(self, client, button=None, /, **typed):
        pressed = {button.name: button.value} if button and button.name else {}
        for value in typed.values():
            if hasattr(value, "seek"):
                value.seek(0)
        return client.post((button and button.action) or self.action, self.values | typed | pressed)


class Page(HTMLParser):
    def __init__(self, response):
        super().__init__()
        self.address = response.wsgi_request.get_full_path()
        self.forms, self.links, self._named, self._placed, self._form, self._area = [], [], {}, [], None, None
        self.feed(response.text)
        for control, form in self._placed:
            if form := self._named.get(form) if isinstance(form, str) else form:
                form.controls.append(control)

    def form(self, name=None):
        """The form that posts to this route, or else to the page itself."""
        return next(form for form in self.forms if form.posts and route(form.action) == (name or route(self.address)))

    def handle_starttag(self, tag, attributes):
        given = {name: value or "" for name, value in attributes}
        if tag == "a":
            self.links.append(urljoin(self.address, given.get("href", "")).partition("#")[0])
        elif tag == "form":
            self._form = Form(urljoin(self.address, given.get("action", "")), given.get("method") == "post")
            self.forms.append(self._named.setdefault(given.get("id") or len(self.forms), self._form))
        elif tag == "option" and self._placed:
            select = self._placed[-1][0]
            if "selected" in given or not select.options:
                select.value = given.get("value", "")
            select.options.append(given.get("value", ""))
        elif tag in ("input", "button", "select", "textarea") and "disabled" not in given:
            kind = given.get("type") or {"button": "submit", "input": "text"}.get(tag, tag)
            value = given.get("value", "on" if kind == "checkbox" else "")
            control = Control(given.get("name", ""), kind, value, "checked" in given)
            control.action = given.get("formaction", "") and urljoin(self.address, given["formaction"])
            self._placed.append((control, given.get("form") or self._form))
            self._area = control if tag == "textarea" else None

    def handle_data(self, data):
        if self._area:
            self._area.value = data.removeprefix("\n")

    def handle_endtag(self, tag):
        self._area = None
        if tag == "form":
            self._form = None


def form_on(response, name=None):
    return Page(response).form(name)
