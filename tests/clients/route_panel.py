"""The panel's own pages and forms."""

from tests.panel.visitors import Visitor, words


def accepted(page):
    if page.status_code != 200:
        raise PermissionError(words(page))
    return page


class Route:
    def __init__(self, live, handle):
        self.visitor = Visitor(handle)

    def store(self, text):
        page = accepted(self.visitor.sends("memory_add", text=text, purpose="release", kind="report"))
        return str(page.resolver_match.kwargs["record_id"])

    def correct(self, id, text):
        form = accepted(self.visitor.opens("correct", id)).context["form"]
        accepted(self.visitor.sends("correct", id, expected_version=form["expected_version"].value(), text=text))

    def erase(self, id):
        accepted(self.visitor.confirms(accepted(self.visitor.opens("erase", records=id)), understood="on"))

    def recalled(self, query):
        """The exact text given, as the "context used" page of an answer to the query shows it."""
        page = accepted(self.visitor.opens("context", self.visitor.asks(query).id))
        return words(page).partition("The exact text given")[2]

    def read(self, id):
        page = self.visitor.opens("memory", id)
        return words(page) if page.status_code == 200 else None
