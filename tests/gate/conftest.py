from operator import attrgetter

import anthropic
import openai
import pytest

from memoryapp.jobs.worker import run_pending
from tests.gate.story import answer, ask, put_policy, read, report, verdict
from tests.support.provider import reply


@pytest.fixture
def policy(admin, settings):
    settings.EMBEDDING_MODEL = "none"
    return put_policy(admin)


@pytest.fixture
def ci(admin):
    """The test system."""
    return admin.new_key("source", policies=["release"])


@pytest.fixture
def passed(policy, ci):
    """The results of the smoke and the load test."""
    return report(ci, "smoke", "passed"), report(ci, "load", "passed")


@pytest.fixture
def failed(policy, ci):
    return report(ci, "smoke", "passed"), report(ci, "load", "failed")


@pytest.fixture
def approved(alice, passed):
    return answer(alice, ask(alice), reply("openai", verdict(*passed)))


@pytest.fixture
def through_sdk(provider, settings):
    """What an application does: send the gate's request as it is, by the official SDK, and post the reply back."""

    def run(caller, assessment, said):
        name = assessment["provider"]
        provider.will_say(said)
        sdk = anthropic.Anthropic if name == "anthropic" else openai.OpenAI
        with sdk(base_url=settings.LLM_PROVIDERS[name]["url"], api_key="test", max_retries=0) as client:
            calls = (
                client.messages
                if name == "anthropic"
                else client.responses
                if name == "openai"
                else client.chat.completions
            )
            raw = calls.create(**assessment["request"]).model_dump(mode="json")
        return answer(caller, assessment, raw)

    return run


@pytest.fixture
def call(provider):
    """Make an assessment's next call as an application would, and return the raw reply or the error's body."""
    clients = {}

    def run(assessment):
        name = assessment["provider"]
        sdk = anthropic.Anthropic if name == "anthropic" else openai.OpenAI
        if name not in clients:
            clients[name] = sdk(base_url=provider.endpoints[name]["url"], api_key="test", max_retries=0)
        try:
            return attrgetter(assessment["call"])(clients[name])(**assessment["request"]).to_dict(mode="json")
        except (openai.BadRequestError, anthropic.BadRequestError) as error:
            return error.body

    yield run
    for client in clients.values():
        client.close()


@pytest.fixture
def by_application(call):
    def run(caller, *name, **fields):
        assessment = ask(caller, *name, **fields)
        while assessment["call"]:
            assessment = answer(caller, assessment, call(assessment))
        return assessment

    return run


@pytest.fixture
def by_worker(provider):
    def run(caller, *name, **fields):
        assessment = ask(caller, *name, send=True, **fields)
        run_pending()
        return read(caller, assessment)

    return run


@pytest.fixture(params=["by_application", "by_worker"])
def decide(request, provider, passed):
    """Take an assessment through all of its calls, in each of the two ways. The model says proceed."""
    provider.will_say(verdict(*passed))
    return request.getfixturevalue(request.param)
