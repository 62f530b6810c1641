"""A chat assistant that remembers, and links each answer to the page that shows what it was given.

    WELLKEPT_URL=... WELLKEPT_KEY=... python examples/chat.py --person alice --provider anthropic

WELLKEPT_KEY is an app key, or without --person a person's own. Just talk: what lasts is remembered, and
"forget that" is obeyed. With no --provider, it prints what a model would be sent.
Keys for the model come from OPENAI_API_KEY, ANTHROPIC_API_KEY or, for a compatible server, COMPATIBLE_API_KEY.
"""

import argparse
import os
import sys
import textwrap
from collections.abc import Callable
from typing import Any

import anthropic
import openai
from wellkept import Client, WellkeptError

MODELS = {"openai": "gpt-6.1-sol", "anthropic": "claude-sonnet-5-5", "compatible": "local"}
Model = Callable[[list[Any]], str]


def show_prompt(messages: list[Any]) -> str:
    """Print what a model would be sent, so that the chat can be tried with none."""
    for message in messages:
        print(textwrap.indent(f"{message['role']}: {message['content']}", "  | "))
    return "Noted."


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
    turn = memory.before_reply(conversation, said, format=shape, budget_tokens=3000)
    reply = model(turn["messages"])
    print(f"{reply}\n  Context used: {memory.context_url(turn['context'])}")
    saved = memory.after_reply(turn, reply)
    for role, result in zip(("user", "assistant"), saved["results"], strict=True):
        if result["outcome"] != "stored":
            print(f"  The {role}'s turn was {result['outcome']}: {result['reason']}")
    for request in saved["requests"]:
        if request["url"]:
            print(f"  That is held back now. To erase it for good: {request['url']}")


def chat(options: argparse.Namespace, memory: Client) -> None:
    model: Model = show_prompt
    if options.provider:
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
    parser.add_argument("--provider", choices=MODELS, help="with none, it prints what a model would be sent")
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
