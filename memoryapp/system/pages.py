from django.http import HttpResponse

from memoryapp.panel.page import Visit, page
from memoryapp.system.status import worker_status


@page(admin=True)
def system(visit: Visit) -> HttpResponse:
    return visit.show("system/system", worker=worker_status(visit.actor, visit.now))
