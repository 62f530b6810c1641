// Two chats through Vercel's AI SDK. The second recalls what was said in the first.
//
//   WELLKEPT_URL=... WELLKEPT_KEY=... MODEL_URL=http://127.0.0.1:8080/v1 node ai_sdk.mts
//
// WELLKEPT_KEY is an app key. Run it on Node 22.18 or later, in a project that has installed Wellkept's tarball, `ai`
// and `@ai-sdk/openai-compatible`.

import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { generateText, wrapLanguageModel } from "ai";
import { Client } from "wellkept";
import { wellkeptMiddleware } from "wellkept/ai";

declare const process: { env: Record<string, string> };

const { WELLKEPT_URL: url, WELLKEPT_KEY: key, MODEL_URL: baseURL, MODEL: name = "local" } = process.env;
const memory = new Client({ url, key, person: "sam", purpose: "assistant" });
const model = createOpenAICompatible({ name: "local", baseURL })(name);

for (const prompt of ["I only cook vegetarian food.", "What food shall I cook tonight?"]) {
  const middleware = wellkeptMiddleware(memory, {
    conversation: crypto.randomUUID(),
    onRecalled: (context) => console.log(`Context used: ${memory.contextUrl(context)}`),
  });
  const { text } = await generateText({ model: wrapLanguageModel({ model, middleware }), prompt });
  console.log(text);
}
