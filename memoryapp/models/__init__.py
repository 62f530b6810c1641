from memoryapp.models.activity import Event, Replay
from memoryapp.models.contexts import Context, ContextEntry
from memoryapp.models.jobs import Job, JobInput
from memoryapp.models.proposals import Proposal
from memoryapp.models.records import Dependency, Embedding, Recipe, Record, RecordReader, Revision
from memoryapp.models.scopes import Purpose, Scope

__all__ = [
    "Context",
    "ContextEntry",
    "Dependency",
    "Embedding",
    "Event",
    "Job",
    "JobInput",
    "Proposal",
    "Purpose",
    "Recipe",
    "Record",
    "RecordReader",
    "Replay",
    "Revision",
    "Scope",
]
