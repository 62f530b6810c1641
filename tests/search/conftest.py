import pytest

from memoryapp.search import embedder
from tests.search.rows import new_scope
from tests.support.servers import missing


@pytest.fixture(autouse=True)
def keywords_only(settings):
    settings.EMBEDDING_MODEL = "none"


@pytest.fixture
def local_model(settings, keywords_only):
    settings.EMBEDDING_MODEL = "Xenova/all-MiniLM-L6-v2"
    if not embedder.available():
        missing("The embedding model")


@pytest.fixture
def scope():
    return new_scope()
