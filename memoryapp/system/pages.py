from django.http import HttpResponse

from memoryapp.panel.page import Visit, page
from memoryapp.slices.waiting import without_waiting
from memoryapp.system.status import worker_status


@page(admin=True)
def system(visit: Visit) -> HttpResponse:
    # The menu around the page reads the admin's own scopes.
    with without_waiting():
        return visit.show("system/system", worker=worker_status(visit.actor, visit.now))
