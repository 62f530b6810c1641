"""A Guardrails AI guard that asks again when an answer drops a condition, and stops once its context is outdated.

    WELLKEPT_URL=... WELLKEPT_KEY=... MODEL=openai/... OPENAI_API_KEY=... python examples/guardrails_validators.py

WELLKEPT_KEY is an app key. MODEL is as LiteLLM names it, and MODEL_URL is the address of a server of your own.
"""

import os

# Otherwise LiteLLM fetches its price list when it is imported.
os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"

from guardrails.errors import ValidationError
from wellkept import Client
from wellkept.guardrails import guard, literal

QUESTION = "Can I be given the Friday shift?"


def main() -> None:
    with Client(os.environ["WELLKEPT_URL"], os.environ["WELLKEPT_KEY"], person="sam", purpose="shifts") as client:
        record = client.remember("Friday works for me, if another assignment is removed.")
        context = client.recall(QUESTION, block="json")
        checked = guard(client)  # This also turns Guardrails' metrics off.
        outcome = checked(
            model=os.environ["MODEL"],
            api_base=os.environ.get("MODEL_URL"),
            messages=[{"role": "user", "content": f"{literal(context['text'])}\n\n{QUESTION}"}],
            metadata={"wellkept_context": context},
        )
        print(outcome.validated_output)
        print("Context used:", client.context_url(context))

        client.correct(record, "I cannot work on Friday at all.")
        try:
            checked.validate(outcome.validated_output, metadata={"wellkept_context": context})
        except ValidationError as refusal:
            print("After the correction:", refusal)
        client.erase(record)


if __name__ == "__main__":
    main()
