"""Connecting in one step: a key made for what is being connected, and the lines that work with it."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from django.conf import settings
from pydantic import Field
from typing_extensions import TypedDict

from accounts.actor import Actor
from accounts.errors import Invalid
from accounts.inputs import Input, Name, NewKey, ProxySource, Slug
from accounts.keys import create_key
from accounts.models import Key
from memoryapp.organisation import snippets
from memoryapp.organisation.snippets import Filling
from memoryapp.proxy import upstream
from memoryapp.proxy.dialects import OPENAI

TargetName = Literal["proxy", "python", "typescript", "mcp", "open-webui", "librechat"]
USUAL_PURPOSE = "chat"
ANY_MODEL = "YOUR-MODEL"


class NewConnection(Input):
    target: TargetName = Field("proxy", description="What is being connected. It decides the key's kind and `proxy`.")
    purpose: Slug = Field(USUAL_PURPOSE, description="The key's default purpose, and the only one that it may use.")
    name: Name | None = Field(None, description="The key's name. By default, the target's.")
    model: Name | None = Field(
        None, description="The model that the lines name. By default, WELLKEPT_PROXY_MODEL, or else WELLKEPT_LLM_MODEL."
    )


class Lines(TypedDict):
    target: str
    title: str
    instructions: str
    text: str


@dataclass(frozen=True)
class Target:
    title: str
    instructions: str
    write: Callable[[Filling], str]
    kind: Literal["app", "agent"] = "app"
    proxy: ProxySource | None = None
    # Its calls for titles are told from real turns only by the model that they name.
    needs_model: bool = False


TARGETS: dict[str, Target] = {
    "proxy": Target(
        "OpenAI client",
        "Change the client’s address and key, and name the person in each call.",
        snippets.proxy,
        proxy="user",
    ),
    "python": Target("Python", "First run pip install ./client in a copy of Wellkept’s source.", snippets.python),
    "typescript": Target(
        "TypeScript",
        "First run make typescript in a copy of Wellkept’s source. Then, in your project, run npm install with the "
        "path of the .tgz file that it leaves in dist.",
        snippets.typescript,
    ),
    "mcp": Target(
        "MCP assistant",
        "Paste this into the assistant’s MCP settings. It uses your own memories, and asks before it saves.",
        lambda filling: snippets.mcp(filling.secret),
        kind="agent",
    ),
    "open-webui": Target(
        "Open WebUI",
        "Set these before starting Open WebUI. If it has run before, also enter the address, the key and the task "
        "model in its admin settings.",
        snippets.open_webui,
        proxy="open-webui",
        needs_model=True,
    ),
    "librechat": Target(
        "LibreChat",
        "Add this to librechat.yaml, and restart LibreChat.",
        snippets.librechat,
        proxy="header",
        needs_model=True,
    ),
}


@dataclass(frozen=True)
class Connected:
    key: Key
    secret: str
    # The target's own come first. The others work with the same key, or with none.
    lines: list[Lines]
    warnings: list[str]


def connect(*, actor: Actor, new: NewConnection, now: datetime) -> Connected:
    actor.require_admin()
    target, model = TARGETS[new.target], new.model or settings.PROXY["model"] or settings.LLM_MODEL
    if target.needs_model and not model:
        detail = f"model: Name the model that {target.title} will use, so that its calls for titles are not remembered."
        raise Invalid(detail, field="model")
    wanted = NewKey(
        kind=target.kind,
        name=new.name or target.title,
        purposes=[new.purpose],
        default_purpose=new.purpose,
        proxy=target.proxy,
    )
    key, secret = create_key(actor=actor, new=wanted, now=now)
    filling = Filling(secret, actor.require_person().handle, model or ANY_MODEL)
    warnings = []
    if target.proxy and not model:
        warnings.append(f"Put the name of your model in place of {ANY_MODEL}.")
    if target.proxy and not upstream.configured(OPENAI):
        warnings.append(upstream.what_is_missing(OPENAI))
    return Connected(key, secret, _lines(new.target, filling), warnings)


def _lines(chosen: str, filling: Filling) -> list[Lines]:
    kind = TARGETS[chosen].kind
    fitting = {name: target for name, target in TARGETS.items() if target.kind == kind and target.proxy is None}
    lines = [
        Lines(target=name, title=target.title, instructions=target.instructions, text=target.write(filling))
        for name, target in ({chosen: TARGETS[chosen]} | fitting).items()
    ]
    if "mcp" not in fitting:
        instructions = "This needs no key: each person signs in, and chooses what the assistant may use."
        lines.append(
            Lines(target="mcp", title=TARGETS["mcp"].title, instructions=instructions, text=snippets.mcp(None))
        )
    return lines
