"""NeMo Guardrails that answer from memory, and deploy only if the gate allows it.

    wellkept load-policies TENANT examples/nemo_config/policies.toml
    WELLKEPT_URL=... WELLKEPT_KEY=... MODEL=... OPENAI_API_KEY=... python examples/nemo_rails.py

WELLKEPT_KEY is an app key. MODEL is an OpenAI model, and MODEL_URL is the address of a server of your own.
It needs the package openai, for embeddings. The gate holds until a source key reports test.smoke of build-41 as passed.
"""

import asyncio
import os
from pathlib import Path

os.environ["NEMO_GUARDRAILS_NO_USAGE_STATS"] = "1"

from nemoguardrails import RailsConfig
from wellkept import AsyncClient
from wellkept.nemo import Gate, WellkeptRails, acting_for


async def deploy(build: str, target: str) -> None:
    print(f"Deploying {build} to {target}.")


async def main() -> None:
    address = {"base_url": os.environ["MODEL_URL"]} if "MODEL_URL" in os.environ else {}
    models = [
        {"type": kind, "engine": "openai", "model": model, "parameters": address}
        for kind, model in (("main", os.environ["MODEL"]), ("embeddings", "text-embedding-3-small"))
    ]
    flows = Path(__file__).with_name("nemo_config").joinpath("rails.co").read_text()
    config = RailsConfig.from_content(flows, config={"models": models})
    async with AsyncClient(os.environ["WELLKEPT_URL"], os.environ["WELLKEPT_KEY"], purpose="release") as client:
        await client.acting_for("sam").remember("I like to release on Tuesdays.")
        rails = WellkeptRails(config, client, gates={"deploy": Gate("staging", lambda arguments: arguments["build"])})
        rails.register_action(deploy)
        with acting_for("sam"):
            for said in ("When do I like to release?", "Deploy the build to staging."):
                reply = await rails.generate_async(messages=[{"role": "user", "content": said}])
                print(reply["content"])


if __name__ == "__main__":
    asyncio.run(main())
