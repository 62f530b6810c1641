import anthropic
import openai
import pytest

from tests.gate.story import answer, ask, put_policy, report, verdict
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
