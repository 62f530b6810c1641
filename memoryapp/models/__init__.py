from memoryapp.models.activity import Event, Replay
from memoryapp.models.brands import Brand
from memoryapp.models.conflicts import BothTrue
from memoryapp.models.contexts import Context, ContextEntry, Exchange, Holding
from memoryapp.models.conversations import PrivateConversation, ProxiedTurn, SeenMessage
from memoryapp.models.forgetting import Fingerprint, Hold, Preview, Receipt, Withholding
from memoryapp.models.grants import Grant, GrantGroup, GrantPerson
from memoryapp.models.imports import Import, ImportChunk, ImportItem
from memoryapp.models.installation import Installation, Worker
from memoryapp.models.jobs import Job, JobInput, Reindex
from memoryapp.models.ledger import LedgerEntry
from memoryapp.models.proposals import Proposal
from memoryapp.models.records import Dependency, Embedding, Recipe, Record, RecordReader, Revision
from memoryapp.models.scopes import Purpose, Scope
from memoryapp.models.slices import LargeChange, Slice
from memoryapp.models.upkeep import EmbeddedScope, Pruning, TokenCount
from memoryapp.models.webhooks import Delivery, Webhook

__all__ = [
    "BothTrue",
    "Brand",
    "Context",
    "ContextEntry",
    "Delivery",
    "Dependency",
    "EmbeddedScope",
    "Embedding",
    "Event",
    "Exchange",
    "Fingerprint",
    "Grant",
    "GrantGroup",
    "GrantPerson",
    "Hold",
    "Holding",
    "Import",
    "ImportChunk",
    "ImportItem",
    "Installation",
    "Job",
    "JobInput",
    "LargeChange",
    "LedgerEntry",
    "Preview",
    "PrivateConversation",
    "Proposal",
    "ProxiedTurn",
    "Pruning",
    "Purpose",
    "Receipt",
    "Recipe",
    "Record",
    "RecordReader",
    "Reindex",
    "Replay",
    "Revision",
    "Scope",
    "SeenMessage",
    "Slice",
    "TokenCount",
    "Webhook",
    "Withholding",
    "Worker",
]
