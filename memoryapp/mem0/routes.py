from uuid import UUID

from django.db.models import Q

from accounts.actor import Actor
from accounts.errors import Invalid, NotFound
from accounts.inputs import parse
from memoryapp.access.usable import About
from memoryapp.activity.log import shown_whole
from memoryapp.api.routing import Call, Route, router
from memoryapp.forgetting import erase
from memoryapp.mem0 import adding, changing, inputs, owners, shapes
from memoryapp.mem0.shapes import Json
from memoryapp.models import Record
from memoryapp.recall.inputs import NewContext
from memoryapp.recall.recall import recall
from memoryapp.records.queries import revisions_of

PAGE_SIZE = 100
ONE_PERSON = "To erase all of one person's memory, call delete_all(filters={'user_id': NAME})."
ROUTES: list[Route] = []


route = router("mem0", ROUTES)


@route("GET", "v1/ping/")
def ping(call: Call) -> Json:
    """Give the two ids without which the client will not start."""
    return {"status": "ok", "org_id": call.actor.tenant_id, "project_id": call.actor.key_id, "user_email": None}


@route("POST", "v3/memories/add/")
def add(call: Call, body: inputs.Addition) -> Json:
    return adding.add(owners.acting_for(call.actor, body.user_id), body, call.now)


@route("POST", "v3/memories/search/")
def search(call: Call, body: inputs.Search) -> Json:
    """Recall the person's own memories that pass the filter."""
    wanted = body.as_filter()
    handle = wanted.person()
    actor = owners.acting_for(call.actor, handle)

    def fits(record: Record, score: float | None) -> bool:
        close_enough = not body.threshold or (score or 0) >= body.threshold
        return close_enough and bool(record.head and record.owner_id == actor.person_id and wanted.holds(record))

    request = NewContext(query=body.query, limit=body.top_k, conversation=wanted.run(), history="none")
    view = recall(actor=actor, request=request, now=call.now, where=fits)
    given = [(shown.record, shown.entry.score) for shown in view.entries]
    return {
        "results": [shapes.memory(record, handle) | {"score": score} for record, score in given if fits(record, score)],
        "context": view.context.id,
        "recall": view.context.recall,
        "warnings": view.context.warnings,
    }


@route("POST", "v3/memories/")
@shown_whole
def get_all(call: Call, body: inputs.Reading, query: inputs.Paging) -> Json:
    """List every match, unless a page is asked for."""
    wanted = body.as_filter()
    handle = wanted.person()
    actor = owners.acting_for(call.actor, handle)
    usable = owners.for_a_model(actor, call.now, Q(purpose=actor.purpose(None)), request=About(None, wanted.run()))
    found = [record for record in usable if wanted.holds(record)]
    page, size = query.page or 1, query.page_size or (PAGE_SIZE if query.page else len(found))
    shown = found[(page - 1) * size : page * size]

    def link(number: int) -> str:
        return call.request.build_absolute_uri(f"?page={number}&page_size={size}")

    return {
        "count": len(found),
        "next": link(page + 1) if page * size < len(found) else None,
        "previous": link(page - 1) if page > 1 else None,
        "results": [shapes.memory(record, handle) for record in shown],
    }


def _open(call: Call, record_id: UUID) -> tuple[Actor, Record]:
    actor = owners.owners_of(call.actor, [record_id])[record_id]
    if not (found := owners.for_a_model(actor, call.now, Q(id=record_id))):
        raise NotFound("record")
    return actor, found[0]


@route("GET", "v1/memories/<id>/")
def get(call: Call, id: UUID) -> Json:
    actor, record = _open(call, id)
    return shapes.one_memory(record, actor.require_person().handle)


@route("GET", "v1/memories/<id>/history/")
def history(call: Call, id: UUID) -> list[Json]:
    actor, record = _open(call, id)
    return shapes.changes(record, revisions_of(actor, record), actor.require_person().handle)


@route("PUT", "v1/memories/<id>/")
def update(call: Call, id: UUID, body: inputs.Update) -> Json:
    """Correct a memory, and answer with it only if `get` would give it."""
    changing.update(call.actor, [(id, body)], call.now)
    try:
        return get(call, id)
    except NotFound:
        return {"id": id, "message": "The memory was updated. It cannot be recalled at present."}


@route("DELETE", "v1/memories/<id>/")
def delete(call: Call, id: UUID, query: inputs.Deletion) -> Json:
    answer = shapes.erased(changing.delete(call.actor, [id], call.now, sources=query.delete_linked))
    return answer | {"cascade_count": answer["erased"] - 1}


@route("DELETE", "v1/memories/")
def delete_all(call: Call, query: inputs.Sweep) -> Json:
    return shapes.erased(changing.delete_matching(call.actor, query.as_filter(), call.now))


@route("PUT", "v1/batch/")
def batch_update(call: Call, body: inputs.Updates) -> Json:
    changing.update(call.actor, [(change.memory_id, change) for change in body.memories], call.now)
    return {"message": f"Memories updated: {len(body.memories)}."}


@route("DELETE", "v1/batch/")
def batch_delete(call: Call, body: inputs.Deletions) -> Json:
    return shapes.erased(changing.delete(call.actor, [named.memory_id for named in body.memories], call.now))


@route("GET", "v1/entities/")
def users(call: Call) -> Json:
    results = [
        {
            "id": person.id,
            "name": person.handle,
            "type": "user",
            "owner": call.actor.tenant_id,
            "metadata": {},
            "created_at": person.created_at,
            "updated_at": person.created_at,
        }
        for person in owners.people_with_records(call.actor, call.actor.purpose(None))
    ]
    return {"count": len(results), "total_users": len(results), "next": None, "previous": None, "results": results}


@route("DELETE", "v2/entities/<entity>/<path:name>/")
def delete_user(call: Call, entity: str, name: str) -> Json:
    """`reset` sends this for each person in turn, and nothing tells that from a call about one of them."""
    if entity != "user":
        raise Invalid("Only a user can be deleted. For a run, agent or app, use delete_all with a user_id.")
    call.actor.require_erasing_across_people(ONE_PERSON)
    actor = owners.acting_for(call.actor, parse(inputs.User, {"user_id": name}).user_id)
    return shapes.erased([erase.erase_scope(actor=actor, purpose=actor.purpose(None), now=call.now)])
