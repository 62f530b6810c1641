"""The lines to paste into whatever is being connected. The command, the pages and the API all show these."""

import json
import shlex
from dataclasses import dataclass
from typing import Any

from django.conf import settings

from memoryapp.proxy.chat_apps import NO_MEMORY

SAID = "I am trying out Wellkept."


@dataclass(frozen=True)
class Filling:
    secret: str
    person: str
    model: str


def _text(value: str) -> str:
    """Quote a value in the one way that Python, TypeScript and YAML all read."""
    return json.dumps(value, ensure_ascii=False)


def proxy(filling: Filling) -> str:
    return f"""\
from openai import OpenAI

client = OpenAI(base_url={_text(f"{settings.PUBLIC_URL}/v1")}, api_key={_text(filling.secret)})
answer = client.chat.completions.create(
    model={_text(filling.model)},
    user={_text(filling.person)},  # Whose memory this is.
    messages=[{{"role": "user", "content": {_text(SAID)}}}],
)
print(answer.choices[0].message.content)"""


def python(filling: Filling) -> str:
    return f"""\
from wellkept import Client

memory = Client({_text(settings.PUBLIC_URL)}, {_text(filling.secret)}, person={_text(filling.person)})
turn = memory.before_reply("chat-1", {_text(SAID)})
reply = "Welcome!"  # Send turn["messages"] to your model, and put its reply here.
memory.after_reply(turn, reply)"""


def typescript(filling: Filling) -> str:
    return f"""\
import {{ Client }} from "wellkept";

const memory = new Client({{
  url: {_text(settings.PUBLIC_URL)},
  key: {_text(filling.secret)},
  person: {_text(filling.person)},
}});
const turn = await memory.beforeReply("chat-1", {_text(SAID)});
const reply = "Welcome!"; // Send turn.messages to your model, and put its reply here.
await memory.afterReply(turn, reply);"""


def open_webui(filling: Filling) -> str:
    variables = {
        "OPENAI_API_BASE_URL": f"{settings.PUBLIC_URL}/v1",
        "OPENAI_API_KEY": filling.secret,
        "ENABLE_FORWARD_USER_INFO_HEADERS": "true",
        "TASK_MODEL_EXTERNAL": filling.model + NO_MEMORY,
        "RAG_SYSTEM_CONTEXT": "true",
    }
    return "\n".join(f"export {name}={shlex.quote(value)}" for name, value in variables.items())


def librechat(filling: Filling) -> str:
    return f"""\
endpoints:
  custom:
    - name: "Wellkept"
      baseURL: {_text(f"{settings.PUBLIC_URL}/v1")}
      apiKey: {_text(filling.secret)}
      headers:
        X-On-Behalf-Of: "{{{{LIBRECHAT_USER_ID}}}}"
        X-Conversation-Id: "{{{{LIBRECHAT_BODY_CONVERSATIONID}}}}"
      models:
        default: [{_text(filling.model)}]
        fetch: true
      titleConvo: true
      titleModel: {_text(filling.model + NO_MEMORY)}
      summaryModel: {_text(filling.model + NO_MEMORY)}"""


def mcp_address() -> str:
    return f"{settings.PUBLIC_URL}/mcp"


def mcp(secret: str | None) -> str:
    """Configure an MCP host. With no key, each person signs in and consents."""
    headers = {"headers": {"Authorization": f"Bearer {secret}"}} if secret else {}
    return _mcp_server({"type": "http", "url": mcp_address(), **headers})


def mcp_bridge(secret: str) -> str:
    return _mcp_server(
        {"command": "wellkept-mcp", "env": {"WELLKEPT_URL": settings.PUBLIC_URL, "WELLKEPT_KEY": secret}}
    )


def _mcp_server(server: dict[str, Any]) -> str:
    return json.dumps({"mcpServers": {"wellkept": server}}, indent=2)
