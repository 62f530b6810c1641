import assert from "node:assert/strict";
import test from "node:test";

import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { generateText, stepCountIs, streamText, tool, wrapLanguageModel } from "ai";
import { Unreachable } from "wellkept";
import { wellkeptMiddleware } from "wellkept/ai";
import { z } from "zod";

import { connect, serve, turns } from "./support.mjs";

const user = (content) => ({ role: "user", content });
const assistant = (content) => ({ role: "assistant", content });
const event = (delta, finish_reason) => `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`;

async function modelAt(t, memory, options, respond) {
  const model = createOpenAICompatible({ name: "stub", baseURL: await serve(t, respond) })("stub");
  const onError = (error) => assert.fail(error);
  return wrapLanguageModel({ model, middleware: wellkeptMiddleware(memory, { conversation: "chat", onError, ...options }) });
}

/** A loopback model that gives these messages in turn, and then "Noted.". `sent` has its prompts. */
async function stub(t, memory, options = {}, replies = []) {
  const sent = [];
  const model = await modelAt(t, memory, options, (_, response, body) => {
    const { messages, stream } = JSON.parse(body);
    const message = { role: "assistant", ...(replies[sent.push(messages) - 1] ?? { content: "Noted." }) };
    const finish_reason = message.tool_calls ? "tool_calls" : "stop";
    if (!stream) return response.end(JSON.stringify({ choices: [{ index: 0, message, finish_reason }] }));
    const deltas = message.content ? [...message.content].map((content) => ({ content })) : [message];
    response.end(`${deltas.map((delta) => event(delta)).join("")}${event({}, finish_reason)}data: [DONE]\n\n`);
  });
  return { model, sent };
}

const ways = { generate: async (call) => (await generateText(call)).text, stream: (call) => streamText(call).text };

for (const [way, ask] of Object.entries(ways)) {
  test(`${way}: it recalls, saves and mends`, async (t) => {
    const [memory, contexts] = [connect(), []];
    const home = await memory.remember("I live in Leeds.");
    const options = { onRecalled: (context) => contexts.push(context) };
    const { model, sent } = await stub(t, memory, options, [{ content: "Good question. I live in Leeds." }]);
    const messages = [user("Where do I live?")];
    const reply = await ask({ model, system: "Be brief.", messages });
    assert.deepEqual(sent[0][0], { role: "system", content: "Be brief." });
    assert.deepEqual(sent[0][1].content.map(({ text }) => text), [contexts[0].text, "Where do I live?"]);
    assert.match(contexts[0].text, /Leeds/);
    assert.deepEqual(await turns(memory), ["Where do I live?", reply]);

    await memory.correct(home, "I live in York.");
    await ask({ model, messages: [...messages, assistant(reply), user("Where do I live now?")] });
    assert.doesNotMatch(JSON.stringify(sent[1]), /Leeds/);
    assert.match(JSON.stringify(sent[1]), /Where do I live\?.*is withheld.*York.*Where do I live now/);
    assert.equal((await turns(memory)).length, 4);
  });

  test(`${way}: tool calls are saved, and no step or regenerated answer doubles a turn`, async (t) => {
    const memory = connect();
    const call = { index: 0, id: "c1", type: "function", function: { name: "look", arguments: '{ "at" : "sky" }' } };
    const { model } = await stub(t, memory, {}, [{ tool_calls: [call] }, { content: "It is dry." }]);
    const look = tool({ inputSchema: z.object({ at: z.string() }), execute: () => "Clouds." });
    assert.equal(await ask({ model, prompt: "Is it wet?", tools: { look }, stopWhen: stepCountIs(3) }), "It is dry.");
    await ask({ model, prompt: "Is it wet?" });
    const [asked, , ...rest] = await turns(memory);
    assert.deepEqual([asked, ...rest], ["Is it wet?", "Clouds.", "It is dry.", "Noted."]);
  });
}

test("chunks come before the reply ends, and a cut stream saves only the question", async (t) => {
  const memory = connect();
  let open;
  const model = await modelAt(t, memory, {}, (_, response) => (open = response).write(event({ content: "Half" })));
  const { textStream } = streamText({ model, prompt: "Tell me a story.", onError() {} });
  const seen = [];
  const read = async () => {
    for await (const text of textStream) open.destroy(void seen.push(text));
  };
  await read().catch((error) => assert.match(String(error), /terminated|process/));
  assert.deepEqual([seen, await turns(memory)], [["Half"], ["Tell me a story."]]);
});

test("a picture reaches the model, and an agent key only recalls", async (t) => {
  const memory = connect({ key: process.env.AGENT_KEY, person: undefined });
  const { model, sent } = await stub(t, memory, { save: false });
  await generateText({ model, messages: [user([{ type: "file", data: new Uint8Array([1, 2, 3]), mediaType: "image/png" }])] });
  assert.match(JSON.stringify(sent), /base64,AQID/);
});

test("while Wellkept is down, it throws or goes on as it was told", async (t) => {
  const memory = connect({ url: await serve(t, (request) => request.socket.destroy()), retries: 0 });
  const messages = [user("Hello."), assistant("Hi."), user("Again.")];
  await assert.rejects(generateText({ model: (await stub(t, memory)).model, messages }), Unreachable);
  for (const [whenDown, count] of Object.entries({ continue: 1, continue_unmended: 3 })) {
    const told = [];
    const { model, sent } = await stub(t, memory, { whenDown, onError: (error) => told.push(error.code) });
    const { text } = await generateText({ model, messages });
    assert.deepEqual([text, sent[0].length, told], ["Noted.", count, ["unreachable", "unreachable"]]);
  }
});
