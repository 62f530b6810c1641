from django.http import HttpResponse

from memoryapp.panel.page import Visit, page
from memoryapp.queries.system import standing


@page(admin=True)
def system(visit: Visit) -> HttpResponse:
    return visit.show("system", standing=standing(visit.actor, visit.now))
