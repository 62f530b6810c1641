"""Every page of the panel, by address."""

from django.urls import path

from memoryapp.activity import pages as activity
from memoryapp.backups import pages as backups
from memoryapp.branding import pages as branding
from memoryapp.controls import pages as controls
from memoryapp.conversations import pages as conversations
from memoryapp.documents import pages as documents
from memoryapp.explorer import pages as explorer
from memoryapp.exports import pages as exports
from memoryapp.extraction import pages as extraction
from memoryapp.forgetting.pages import forget, holds, results
from memoryapp.home import pages as home
from memoryapp.imports import pages as imports
from memoryapp.jobs import pages as jobs
from memoryapp.organisation.pages import connecting, keys, people
from memoryapp.proxy import pages as proxy
from memoryapp.recall import pages as recall
from memoryapp.records.pages import as_of, correction, memories, memory
from memoryapp.review import pages as review
from memoryapp.sharing import pages as sharing
from memoryapp.system import pages as system
from memoryapp.webhooks import pages as webhooks

urlpatterns = [
    path("", home.home, name="home"),
    path("facts", home.facts, name="facts"),
    path("as-of", as_of.as_of, name="as_of"),
    path("more", home.more, name="more"),
    path("conflicts/settle", home.settle, name="settle"),
    path("lost-changes/<uuid:record_id>/dismiss", backups.dismiss, name="lost_dismiss"),
    path("pauses", home.switch, name="switch"),
    path("notices/<uuid:notice_id>/dismiss", home.dismiss, name="dismiss"),
    path("notices/dismiss", home.dismiss_all, name="dismiss_all"),
    path("memories", memories.memories, name="memories"),
    path("memories/new", memories.add, name="memory_add"),
    path("memories/summarise", memories.summarise, name="summarise"),
    path("memories/export", memories.export_chosen, name="export_chosen"),
    path("memories/organise", memories.organise, name="organise"),
    path("memories/<uuid:record_id>", memory.memory, name="memory"),
    path("memories/<uuid:record_id>/correct", correction.correct, name="correct"),
    path("conversations", conversations.conversations, name="conversations"),
    path("conversations/older/<slug:slug>", extraction.catch_up, name="catch_up"),
    path("conversations/one", conversations.conversation, name="conversation"),
    path("conversations/summarise", conversations.summarise, name="conversation_summarise"),
    path("conversations/forget", conversations.forget, name="conversation_forget"),
    path("conversations/remember", conversations.remember, name="conversation_remember"),
    path("conversations/retry", conversations.retry, name="conversation_retry"),
    path("conversations/private/<uuid:digest>/remember", conversations.remember_unnamed, name="private_remember"),
    path("forget", forget.forgetting, name="forgetting"),
    path("forget/choose", forget.choose, name="choose"),
    path("forget/clear", forget.clear, name="clear"),
    path("forget/restore", forget.restore, name="restore"),
    path("forget/erase", forget.erase, name="erase"),
    path("forget/receipts", results.receipts, name="receipts"),
    path("forget/receipts/<uuid:receipt_id>", results.receipt, name="receipt"),
    path("forget/held-back", results.held_back, name="held_back"),
    path("forget/held-back/<uuid:withholding_id>/undo", results.undo, name="undo"),
    path("review", review.review, name="review"),
    path("review/decide", review.decide, name="decide"),
    path("review/unasked", review.unasked, name="unasked"),
    path("review/<uuid:proposal_id>", review.proposal, name="proposal"),
    path("documents", documents.documents, name="documents"),
    path("documents/new", documents.add, name="document_add"),
    path("documents/one", documents.document, name="document"),
    path("documents/readers", documents.readers, name="document_readers"),
    path("documents/remove", documents.remove, name="document_remove"),
    path("contexts", recall.contexts, name="contexts"),
    path("contexts/<uuid:context_id>", recall.context, name="context"),
    path("contexts/<uuid:context_id>/share", sharing.share, name="share"),
    path("explorer", explorer.explorer, name="explorer"),
    path("transfer", imports.transfer, name="transfer"),
    path("transfer/imports/<uuid:import_id>", imports.one_import, name="import"),
    path("transfer/export", exports.export, name="export"),
    path("sharing", sharing.sharing, name="sharing"),
    path("sharing/<uuid:grant_id>/stop", sharing.unshare, name="unshare"),
    path("activity", activity.activity, name="activity"),
    path("settings", controls.settings, name="settings"),
    path("settings/<slug:slug>/asking", controls.asking, name="asking"),
    path("connect", keys.connect, name="connect"),
    path("connect/application", connecting.application, name="connect_application"),
    path("try", proxy.try_it, name="try"),
    path("keys/proxy", proxy.proxy, name="proxy"),
    path("keys/<uuid:key_id>/proxy", proxy.allow, name="proxy_allow"),
    path("keys", keys.keys, name="keys"),
    path("keys/new", keys.add, name="key_add"),
    path("keys/<uuid:key_id>/revoke", keys.revoke, name="revoke"),
    path("branding", branding.branding, name="branding"),
    path("branding/<uuid:key_id>", branding.brand, name="brand"),
    path("people", people.people, name="people"),
    path("people/new", people.add, name="person_add"),
    path("people/<uuid:person_id>", people.person, name="person"),
    path("people/<uuid:person_id>/link", people.link, name="person_link"),
    path("people/<uuid:person_id>/reset", people.reset, name="person_reset"),
    path("people/<uuid:person_id>/data", people.send_data, name="person_data"),
    path("people/<uuid:person_id>/data/encrypted", people.encrypt_data, name="person_encrypted"),
    path("people/<uuid:person_id>/delete", people.delete, name="person_delete"),
    path("groups", people.groups, name="groups"),
    path("holds", holds.holds, name="holds"),
    path("holds/<uuid:hold_id>/lift", holds.lift, name="lift"),
    path("purposes", controls.purposes, name="purposes"),
    path("purposes/new", controls.add_purpose, name="purpose_add"),
    path("purposes/<slug:slug>/settings", controls.purpose, name="purpose"),
    path("webhooks", webhooks.webhooks, name="webhooks"),
    path("webhooks/new", webhooks.add, name="webhook_add"),
    path("webhooks/<uuid:webhook_id>", webhooks.webhook, name="webhook"),
    path("webhooks/<uuid:webhook_id>/change", webhooks.edit, name="webhook_edit"),
    path("webhooks/<uuid:webhook_id>/secret", webhooks.rotate, name="webhook_secret"),
    path("webhooks/<uuid:webhook_id>/pause", webhooks.pause, name="webhook_pause"),
    path("webhooks/<uuid:webhook_id>/delete", webhooks.delete, name="webhook_delete"),
    path("webhooks/<uuid:webhook_id>/test", webhooks.send_test, name="webhook_test"),
    path("webhooks/<uuid:webhook_id>/retry", webhooks.retry_all, name="webhook_retry"),
    path("webhooks/deliveries/<uuid:delivery_id>/retry", webhooks.retry, name="delivery_retry"),
    path("system", system.system, name="system"),
    path("jobs", jobs.jobs, name="jobs"),
    path("jobs/<uuid:job_id>", jobs.job, name="job"),
    path("jobs/<uuid:job_id>/retry", jobs.retry, name="retry"),
]
