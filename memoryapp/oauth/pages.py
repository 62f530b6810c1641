"""The consent page. It is shown every time: no parameter or earlier consent skips it."""

from django.http import HttpResponse
from django.utils.encoding import iri_to_uri

from memoryapp.oauth.consent import Unanswerable, read_request
from memoryapp.organisation.pages.keys import ConnectForm, usual_purpose
from memoryapp.panel.page import Visit, explaining, page
from memoryapp.scopes.queries import purpose_names


@page("GET", "POST")
def authorize(visit: Visit) -> HttpResponse:
    try:
        asked = read_request(visit.request, visit.actor)
    except Unanswerable as fault:
        # Anyone can register an address, so the browser is not sent there unless the person presses something.
        response = visit.show("oauth/unanswerable", detail=fault.detail, address=fault.address)
        response.status_code = 400
        return response
    if "decline" in visit.request.POST:
        return _go_back(visit, asked.decline(), allowed=False)
    purposes = purpose_names(visit.actor)
    initial = {"name": asked.client.name or asked.host, "default_purpose": usual_purpose(visit.actor, purposes)}
    form = visit.form(ConnectForm, initial=initial)
    if form.is_valid():
        with explaining(form):
            return _go_back(visit, asked.allow(form.new_key(visit.actor)), allowed=True)
    return visit.show("oauth/consent", form=form, purposes=purposes, asked=asked)


def _go_back(visit: Visit, address: str, *, allowed: bool) -> HttpResponse:
    """Leave by way of a page: under `form-action 'self'`, browsers block a form's redirect to another site."""
    response = visit.show("oauth/going_back", address=address, allowed=allowed)
    response["Refresh"] = f"0; url={iri_to_uri(address)}"
    return response
