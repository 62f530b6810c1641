from uuid import UUID

from django.http import HttpResponse

from memoryapp.panel.page import Visit, page


@page("GET", "POST")
def transfer(visit: Visit) -> HttpResponse:
    return visit.show("imports")


@page("GET", "POST")
def one_import(visit: Visit, import_id: UUID) -> HttpResponse:
    return visit.show("import")


@page("POST")
def export(visit: Visit) -> HttpResponse:
    return visit.show("export")
