"""The page for an exception that no view handled. An outage can strike any middleware, so it is answered only here."""

import sys

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.views import defaults

from accounts.outages import outage


def server_error(request: HttpRequest) -> HttpResponse:
    if (problem := outage(sys.exception())) is None:
        return defaults.server_error(request)
    # Without the request: the menu and the messages would need the database.
    page = render_to_string("outage.html", {"code": problem.code})
    return HttpResponse(page, status=problem.status, headers={"Cache-Control": "no-store"})
