from memoryapp.api.routing import Call, Download, router
from memoryapp.exports.export import ExportQuery
from memoryapp.exports.export import export as export_memory

route = router("export")


@route("GET", "/export")
def export(call: Call, query: ExportQuery) -> Download:
    """Download all that the person owns, whether or not recall or capture is paused."""
    return export_memory(actor=call.actor, request=query, ids=query.records, now=call.now).response()
