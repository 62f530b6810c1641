from uuid import UUID

from django.http import HttpResponse
from django.utils.translation import gettext

from memoryapp.backups.lost import dismiss_lost_change
from memoryapp.panel.page import Visit, page


@page("POST")
def dismiss(visit: Visit, record_id: UUID) -> HttpResponse:
    dismiss_lost_change(actor=visit.actor, record_id=record_id, now=visit.now)
    return visit.done(gettext("You will not be asked again. The old wording stays out of use."), "home")
