from django.http import HttpResponse

from memoryapp.panel.page import Visit, page


@page("GET", "POST")
def explorer(visit: Visit) -> HttpResponse:
    return visit.show("explorer")
