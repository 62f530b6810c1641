from django.urls import path

from memoryapp.panel.views import contexts, correction, home, jobs, keys, memories, memory, people, purposes, settings

app_name = "panel"
urlpatterns = [
    path("", home.home, name="home"),
    path("pauses", home.switch, name="switch"),
    path("notices/<uuid:notice_id>/dismiss", home.dismiss, name="dismiss"),
    path("memories", memories.memories, name="memories"),
    path("memories/new", memories.add, name="memory_add"),
    path("memories/summarise", memories.summarise, name="summarise"),
    path("memories/<uuid:record_id>", memory.memory, name="memory"),
    path("memories/<uuid:record_id>/correct", correction.correct, name="correct"),
    path("contexts", contexts.contexts, name="contexts"),
    path("contexts/<uuid:context_id>", contexts.context, name="context"),
    path("settings", settings.settings, name="settings"),
    path("keys", keys.keys, name="keys"),
    path("keys/new", keys.add, name="key_add"),
    path("keys/<uuid:key_id>/revoke", keys.revoke, name="revoke"),
    path("people", people.people, name="people"),
    path("people/new", people.add, name="person_add"),
    path("people/<uuid:person_id>", people.person, name="person"),
    path("purposes", purposes.purposes, name="purposes"),
    path("purposes/new", purposes.add, name="purpose_add"),
    path("purposes/<slug:slug>/settings", purposes.purpose, name="purpose"),
    path("jobs", jobs.jobs, name="jobs"),
    path("jobs/<uuid:job_id>", jobs.job, name="job"),
    path("jobs/<uuid:job_id>/retry", jobs.retry, name="retry"),
]
