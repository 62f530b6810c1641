from django.http import HttpResponse

from memoryapp.panel.page import Visit, page
from memoryapp.system.status import standing


@page(admin=True)
def system(visit: Visit) -> HttpResponse:
    return visit.show("system/system", standing=standing(visit.actor, visit.now))
