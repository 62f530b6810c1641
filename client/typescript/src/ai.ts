/** Middleware for Vercel's AI SDK. It imports only types from `ai`. */

import type { LanguageModelMiddleware } from "ai";

import type { Client } from "./client.js";
import { ServerError, Unreachable } from "./errors.js";
import { parsed } from "./exchange.js";
import type { Body, Schemas } from "./routes.js";

type Model = Parameters<NonNullable<LanguageModelMiddleware["wrapGenerate"]>>[0]["model"];
type Params = Parameters<Model["doGenerate"]>[0];
type Prompt = Params["prompt"];
type Content = Awaited<ReturnType<Model["doGenerate"]>>["content"][number];
type Chunk = Awaited<ReturnType<Model["doStream"]>>["stream"] extends ReadableStream<infer Part> ? Part : never;

const WHEN_DOWN = ["raise", "continue", "continue_unmended"] as const;
const SAVED_PARTS = ["text", "file", "tool-call", "tool-result"];

export interface MemoryOptions {
  conversation: string;
  /** Fields for each recall, such as `budget_tokens`. */
  recall?: Omit<Body<"POST", "/contexts">, "query" | "conversation" | "format">;
  /** False only mends and recalls, which an agent key may do. */
  save?: boolean;
  /** `continue` gives the model only the present turn, since the earlier ones cannot be mended. */
  whenDown?: (typeof WHEN_DOWN)[number];
  onRecalled?: (context: Schemas["Context"]) => void;
  onSaved?: (saved: Schemas["Captured"]) => void;
  /** Told of each failure that the chat goes on without. By default it is logged. */
  onError?: (error: unknown) => void;
}

/** Mend the prompt, add what is recalled to the person's present turn, and save the exchange. */
export function wellkeptMiddleware(client: Client, options: MemoryOptions): LanguageModelMiddleware {
  if (!options?.conversation) throw new TypeError("conversation must name the chat.");
  if (!WHEN_DOWN.includes(options.whenDown ?? "raise")) {
    throw new TypeError(`whenDown must be one of ${WHEN_DOWN.join(", ")}.`);
  }
  return {
    specificationVersion: "v4",

    async wrapGenerate({ model, params }) {
      const step = new Step(client, options, params);
      const result = await model.doGenerate(await step.prepared());
      await step.save(result.content);
      return result;
    },

    async wrapStream({ model, params }) {
      const step = new Step(client, options, params);
      const result = await model.doStream(await step.prepared());
      return { ...result, stream: saving(result.stream, step) };
    },
  };
}

/** One call of the model. */
class Step {
  #context: Schemas["Context"] | undefined;
  #saving: Promise<void> | undefined;

  constructor(
    private readonly client: Client,
    private readonly options: MemoryOptions,
    private readonly params: Params,
  ) {}

  async prepared(): Promise<Params> {
    const { conversation, recall, whenDown = "raise" } = this.options;
    const call = { signal: this.params.abortSignal };
    let { prompt } = this.params;
    const present = prompt.findLastIndex(({ role }) => role === "user");
    try {
      prompt = (await this.client.mend(prompt, { conversation, purpose: recall?.purpose }, call)).messages;
      // The prompt holds this chat already, so only the turns that match are recalled.
      const fields = { history: "selective" as const, ...recall, conversation };
      this.#context = await this.client.recall(textOf(prompt[present]), fields, call);
    } catch (error) {
      if (whenDown === "raise" || !(error instanceof Unreachable || error instanceof ServerError)) throw error;
      this.#report(error);
      if (whenDown === "continue") prompt = prompt.filter(({ role }, index) => index >= present || role === "system");
      return { ...this.params, prompt };
    }
    this.options.onRecalled?.(this.#context);
    return { ...this.params, prompt: withBlock(prompt, present, this.#context.text) };
  }

  /** Save the chat once, with this reply. A failure costs no reply: the next step sends the whole chat again. */
  save(reply: Content[]): Promise<void> {
    return (this.#saving ??= this.#send(reply).catch((error) => this.#report(error)));
  }

  async #send(reply: Content[]): Promise<void> {
    const { conversation, recall, save = true } = this.options;
    const messages = save ? transcript(this.params.prompt, reply) : [];
    if (!messages.length) return;
    const fields = { context: this.#context?.id, purpose: recall?.purpose };
    const saved = await this.client.addMessages(conversation, messages, fields);
    this.options.onSaved?.(saved);
  }

  #report(error: unknown): void {
    if (this.options.onError) this.options.onError(error);
    else console.warn(`Going on without Wellkept: ${error}`);
  }
}

function textOf(message: Prompt[number] | undefined): string | undefined {
  if (message?.role !== "user") return undefined;
  return message.content.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");
}

/** Put the block at the start of the person's present turn. It is data, so it is never a system message. */
function withBlock(prompt: Prompt, present: number, block: string | null): Prompt {
  if (!block) return prompt;
  const [part, turn] = [{ type: "text" as const, text: block }, prompt[present]];
  if (turn?.role === "user") return prompt.with(present, { ...turn, content: [part, ...turn.content] });
  const instructions = prompt.findLastIndex(({ role }) => role === "system") + 1;
  return prompt.toSpliced(instructions, 0, { role: "user", content: [part] });
}

/** Return the chat as the application has it, and the reply as the next prompt will have it. */
function transcript(prompt: Prompt, reply: Content[]): object[] {
  const replied = reply.map((part) =>
    part.type === "tool-call" ? { ...part, input: parsed(part.input || "{}") ?? part.input } : part,
  );
  const messages = [...prompt, { role: "assistant", content: replied }].flatMap(({ role, content }) => {
    const parts = typeof content === "string" ? [] : content.filter(({ type }) => SAVED_PARTS.includes(type));
    return parts.length ? [{ role, content: parts }] : [];
  });
  // Wellkept knows a turn again by those before it. The first has none, so a regenerated answer would double it.
  return messages.map((message, index) => (index ? message : { ...message, id: "opening" }));
}

/** Pass the chunks on as they come, and save before the last. Of a stream that is cut, only the prompt is saved. */
function saving(stream: ReadableStream<Chunk>, step: Step): ReadableStream<Chunk> {
  const reader = stream.getReader();
  const reply: Content[] = [];
  const texts = new Map<string, { type: "text"; text: string }>();
  let failed = false;

  function note(chunk: Chunk): void {
    if (chunk.type === "text-start") {
      texts.set(chunk.id, { type: "text", text: "" });
      reply.push(texts.get(chunk.id)!);
    } else if (chunk.type === "text-delta") {
      if (!texts.has(chunk.id)) note({ type: "text-start", id: chunk.id });
      texts.get(chunk.id)!.text += chunk.delta;
    } else if (chunk.type === "tool-call" || chunk.type === "file" || (chunk.type === "tool-result" && !chunk.preliminary)) {
      reply.push(chunk);
    }
    failed ||= chunk.type === "error" || (chunk.type === "finish" && chunk.finishReason.unified === "error");
  }

  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await reader.read().catch(async (error) => {
        await step.save([]);
        throw error;
      });
      if (done) {
        await step.save([]);
        return controller.close();
      }
      note(value);
      if (value.type === "finish") await step.save(failed ? [] : reply);
      controller.enqueue(value);
    },
    async cancel(reason) {
      await Promise.all([reader.cancel(reason), step.save([])]);
    },
  });
}
