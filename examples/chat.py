"""A chat assistant that remembers, and links each answer to the page that shows what it was given.

    WELLKEPT_URL=... WELLKEPT_KEY=... python examples/chat.py --person alice --provider anthropic

WELLKEPT_KEY is an app key, or without --person a person's own. Type "/remember I am vegetarian." to keep a preference.
Keys for the model come from OPENAI_API_KEY, ANTHROPIC_API_KEY or, for a compatible server, COMPATIBLE_API_KEY.
"""

import argparse
import os
import sys
from collections.abc import Callable
from typing import Any
from uuid import uuid4

import anthropic
import openai
from wellkept import Client, WellkeptError

MODELS = {"openai": "gpt-6.1-sol", "anthropic": "claude-sonnet-5-5", "compatible": "local"}
Model = Callable[[list[Any]], str]


def connect(provider: str, model: str, url: str | None) -> Model:
    if provider == "anthropic":
        claude = anthropic.Anthropic(base_url=url)
        if not (claude.api_key or claude.auth_token):
            sys.exit("Set ANTHROPIC_API_KEY.")
        return lambda messages: "".join(
            block.text
            for block in claude.messages.create(model=model, max_tokens=4096, messages=messages).content
            if block.type == "text"
        )
    if provider == "openai":
        gpt = openai.OpenAI(base_url=url)
        return lambda messages: gpt.responses.create(model=model, input=messages, store=False).output_text
    server = openai.OpenAI(base_url=url, api_key=os.environ.get("COMPATIBLE_API_KEY", "none"))
    return lambda chat: server.chat.completions.create(model=model, messages=chat).choices[0].message.content or ""


def answer(memory: Client, model: Model, shape: str, conversation: str, said: str) -> None:
    """The history comes from Wellkept on every turn, so a correction or an erasure reaches the very next answer."""
    context = memory.recall(said, conversation=conversation, history="recent", format=shape, budget_tokens=3000)
    turn = {"role": "user", "content": said}
    reply = model([*(context["messages"] or []), turn])
    print(f"{reply}\n  Context used: {memory.context_url(context)}")
    turns = [turn, {"role": "assistant", "content": reply}]
    saved = memory.add_messages(conversation, [each | {"id": str(uuid4())} for each in turns], context)
    for each, result in zip(turns, saved["results"], strict=True):
        if result["outcome"] != "stored":
            print(f"  The {each['role']}'s turn was {result['outcome']}: {result['reason']}")


def chat(options: argparse.Namespace, memory: Client) -> None:
    model = connect(options.provider, options.model or MODELS[options.provider], options.model_url)
    shape = "anthropic" if options.provider == "anthropic" else "openai"
    if options.person:
        print(f"Sign in once, so that the links open: {memory.panel_link()['url']}")
    print("Say something. Ctrl-D ends the chat.")
    for said in filter(None, map(str.strip, sys.stdin)):
        command, _, text = said.partition(" ")
        try:
            if command == "/remember":
                record = memory.remember(text, kind="preference")
                print("Remembered." if record["status"] == "active" else "It waits for review in the panel.")
            else:
                answer(memory, model, shape, options.conversation, said)
        except (WellkeptError, openai.APIError, anthropic.APIError) as error:
            print(f"That failed: {error}", file=sys.stderr)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--provider", choices=MODELS, required=True)
    parser.add_argument("--model", help="the model's name")
    parser.add_argument("--model-url", help="the provider's address, such as http://127.0.0.1:8080/v1")
    parser.add_argument("--person", help="whom an app key acts for")
    parser.add_argument("--purpose", default="chat")
    parser.add_argument("--conversation", default="chat", help="the same name continues the same chat")
    options = parser.parse_args(arguments)
    if options.provider == "compatible" and not options.model_url:
        parser.error("--provider compatible needs --model-url")
    url, key = os.environ.get("WELLKEPT_URL"), os.environ.get("WELLKEPT_KEY")
    if not (url and key):
        parser.error("set WELLKEPT_URL and WELLKEPT_KEY")
    try:
        with Client(url, key, person=options.person, purpose=options.purpose) as memory:
            chat(options, memory)
    except (ValueError, WellkeptError, openai.OpenAIError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
