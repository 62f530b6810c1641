import { Attachments } from "./attachments.js";
import { type CallOptions, exchange, type Transport } from "./exchange.js";
import type { Answer, Body, Listed, ListPath, Method, Params, Path, Query, Schemas } from "./routes.js";

/** A replayed answer of these would be of no use: a mending may be out of date, and a link is not kept. */
const NEVER_REPLAYED = ["/transcripts/mend", "/panel-links"];

export interface ClientOptions {
  url: string;
  key: string;
  /** Whom an app key acts for. */
  person?: string;
  purpose?: string;
  /** For each attempt. 30,000 by default. */
  timeoutMs?: number;
  /** Attempts after the first. 2 by default. */
  retries?: number;
  fetch?: typeof fetch;
}

/** An id, or an answer that has one. */
export type Id = string | { id: string };

/** What `beforeReply` gives, and `afterReply` takes. Send the model either `messages`, or `block` and `said`. */
export interface Turn<Message = any> {
  id: string;
  conversation: string;
  said: string;
  messages: Message[];
  block: string;
  context: Schemas["Context"];
}

/** The same messages, in order. Those at the indexes `changed` are new, and the rest are the objects given. */
export interface Mended<Message> {
  messages: Message[];
  changed: number[];
}

type Fields<P, Named extends string> = Omit<Body<"POST", P>, Named>;
type Correction = Partial<Fields<"/records/{id}/corrections", "text">>;
type Located<P> = unknown extends Params<P> ? { params?: never } : { params: Params<P> };
type Call<M extends Method, P> = CallOptions & Located<P> & { body?: Body<M, P>; query?: Query<M, P> };
type UntypedCall = CallOptions & { params?: unknown; query?: unknown; body?: unknown };

export class Client {
  readonly url: string;
  readonly person: string | undefined;
  readonly purpose: string | undefined;
  readonly #key: string;
  readonly #transport: Transport;

  constructor({ url, key, person, purpose, timeoutMs = 30_000, retries = 2, fetch = globalThis.fetch }: ClientOptions) {
    this.url = baseAddress(url);
    if (typeof key !== "string" || !/^[!-~]+$/.test(key.trim())) {
      throw new TypeError("key must be a Wellkept key, such as wk_….");
    }
    if (person === "" || person === null) throw new TypeError("person cannot be empty.");
    if (!Number.isInteger(retries) || retries < 0) throw new RangeError("retries must be a whole number, from 0.");
    if (!Number.isInteger(timeoutMs) || timeoutMs < 1) throw new RangeError("timeoutMs must be a whole number, from 1.");
    this.person = person;
    this.purpose = purpose;
    this.#key = key.trim();
    this.#transport = { fetch, timeoutMs, retries };
  }

  /** Return a client for another person. */
  actingFor(person: string): Client {
    if (!person) throw new TypeError("person cannot be empty.");
    return new Client({ url: this.url, key: this.#key, person, purpose: this.purpose, ...this.#transport });
  }

  /** Return the address of the panel's page that shows what an answer rested on. */
  contextUrl(context: Id): string {
    return `${this.url}/contexts/${segment(idOf(context))}`;
  }

  /** Return the address at which a proposal is approved or, given none, of the list of all that wait. */
  reviewUrl(proposal?: Id): string {
    return `${this.url}/review${proposal === undefined ? "" : `/${segment(idOf(proposal))}`}`;
  }

  /** Call any JSON route, as in `request("GET", "/jobs/{id}", { params: { id } })`. It adds no purpose. */
  request<M extends Method, P extends Path<M>>(method: M, path: P, call?: Call<M, P>): Promise<Answer<M, P>> {
    return this.#send(method, path as string, call ?? {}) as Promise<Answer<M, P>>;
  }

  /** Yield every result of a list. Pages are fetched as they are needed, and `limit` is the size of one. */
  async *pages<P extends ListPath>(path: P, call?: Call<"GET", P>): AsyncGenerator<Listed<P>> {
    let query = call?.query as object | undefined;
    while (true) {
      const page = (await this.#send("GET", path, { ...call, query })) as { results: Listed<P>[]; next: string | null };
      yield* page.results;
      if (!page.next) return;
      // Only the cursor is taken from `next`, so the key goes to no other address.
      query = { ...query, cursor: new URL(page.next, this.url).searchParams.get("cursor") };
    }
  }

  /** Recall for what the person just said. Send the answer's `messages` to the model, then call `afterReply`. */
  async beforeReply<Message = any>(
    conversation: string,
    said: string,
    fields: Fields<"/contexts", "query" | "conversation"> = {},
    options?: CallOptions,
  ): Promise<Turn<Message>> {
    segment(conversation); // A name that `afterReply` would refuse is refused before the model is paid.
    const context = await this.recall(said, { format: "openai", ...fields, conversation }, options);
    const messages = [...(context.messages ?? []), { role: "user", content: said }] as Message[];
    return { id: crypto.randomUUID(), conversation, said, messages, block: context.text ?? "", context };
  }

  /** Save what was said and the reply: its text, its message, or its messages. A repeat stores nothing twice. */
  async afterReply(turn: Turn, reply: string | object | object[], fields: { extract?: boolean } = {}, options?: CallOptions) {
    const replies = typeof reply === "string" ? [{ role: "assistant", content: reply }] : [reply].flat();
    // With ids, a second "yes" is not taken for the first one sent again.
    const sent = [{ role: "user", content: turn.said }, ...replies];
    const messages = sent.map((message, index) => ({ ...message, id: `${turn.id}-${index}` }));
    const { id: context, purpose } = turn.context;
    return this.addMessages(turn.conversation, messages, { ...fields, context, purpose }, options);
  }

  /** Save a chat's turns. `context` is the id of the one that the assistant answered from. */
  async addMessages(
    conversation: string,
    messages: readonly object[],
    fields: Fields<"/conversations/{conversation}/messages", "messages"> = {},
    options?: CallOptions,
  ): Promise<Schemas["Captured"]> {
    const attachments = new Attachments();
    const body = { ...this.#withPurpose(fields), messages: messages.map((message) => attachments.takenFrom(message)) };
    return this.request("POST", "/conversations/{conversation}/messages", { ...options, params: { conversation }, body });
  }

  /** Return a saved chat, less the sentences that were since corrected, cleared or erased. Nothing is stored. */
  async mend<Message extends object>(
    messages: readonly Message[],
    fields: Fields<"/transcripts/mend", "messages"> = {},
    options?: CallOptions,
  ): Promise<Mended<Message>> {
    const mended = [...messages];
    if (!mended.length) return { messages: mended, changed: [] };
    const attachments = new Attachments();
    const body = { ...this.#withPurpose(fields), messages: mended.map((message) => attachments.takenFrom(message)) };
    const answer = await this.request("POST", "/transcripts/mend", { ...options, body });
    for (const index of answer.changed) mended[index] = attachments.putBack(answer.messages[index]) as Message;
    return { messages: mended, changed: answer.changed };
  }

  /** Store a record. If it waits for review, its `proposal` is set. */
  remember(text: string, fields: Fields<"/records", "text"> = {}, options?: CallOptions): Promise<Schemas["Record"]> {
    return this.request("POST", "/records", { ...options, body: { ...this.#withPurpose(fields), text } });
  }

  /** Make a context: what a model should be given. Its `text` goes in the prompt. */
  recall(query?: string, fields: Fields<"/contexts", "query"> = {}, options?: CallOptions): Promise<Schemas["Context"]> {
    return this.request("POST", "/contexts", { ...options, body: { ...this.#withPurpose(fields), query } });
  }

  async get(record: Id, options?: CallOptions): Promise<Schemas["Record"]> {
    return this.request("GET", "/records/{id}", { ...options, params: { id: idOf(record) } });
  }

  /** Look through the records. To feed a model, use `recall`. */
  records(filters: Query<"GET", "/records"> = {}, options?: CallOptions): AsyncGenerator<Schemas["Record"]> {
    return this.pages("/records", { ...options, query: this.#withPurpose(filters) });
  }

  /** Correct a record. Given a record, this expects that version; given only an id, the present one. */
  async correct(
    record: string | { id: string; version: number },
    text?: string,
    fields: Correction = {},
    options?: CallOptions,
  ): Promise<Schemas["Corrected"] | Schemas["Proposed"]> {
    const params = { id: idOf(record) };
    const expected_version =
      fields.expected_version ?? (typeof record === "string" ? await this.get(record, options) : record).version;
    const body = { ...fields, text, expected_version };
    return this.request("POST", "/records/{id}/corrections", { ...options, params, body });
  }

  /** Take a record out of recall. It can be restored. */
  async clear(record: Id, options?: CallOptions): Promise<Schemas["Record"]> {
    return this.request("POST", "/records/{id}/clear", { ...options, params: { id: idOf(record) } });
  }

  async restore(record: Id, options?: CallOptions): Promise<Schemas["Record"]> {
    return this.request("POST", "/records/{id}/restore", { ...options, params: { id: idOf(record) } });
  }

  /** Erase a record and all that was drawn from it; with `sources`, the messages that it came from too. */
  async erase(
    record: Id,
    query: Query<"DELETE", "/records/{id}"> = {},
    options?: CallOptions,
  ): Promise<Schemas["Receipt"] | Schemas["Proposed"]> {
    return this.request("DELETE", "/records/{id}", { ...options, params: { id: idOf(record) }, query });
  }

  #withPurpose<Given extends { purpose?: string | null }>(fields: Given): Given {
    return fields.purpose === undefined ? { ...fields, purpose: this.purpose } : fields;
  }

  async #send(method: Method, path: string, { params, query, body, signal, idempotencyKey }: UntypedCall) {
    if (!path.startsWith("/")) throw new TypeError("path must start with a slash, as in /records.");
    const names = (params ?? {}) as Record<string, string>;
    const url = new URL(`${this.url}/api/v1${path.replace(/\{(\w+)\}/g, (_, name) => segment(names[name]))}`);
    for (const [name, value] of Object.entries(query ?? {})) {
      if (value != null) url.searchParams.set(name, String(value));
    }
    const headers = new Headers({ Authorization: `Bearer ${this.#key}` });
    if (this.person !== undefined) headers.set("X-On-Behalf-Of", encodeURIComponent(this.person));
    if (body !== undefined) headers.set("Content-Type", "application/json");
    if ((method === "POST" || method === "DELETE") && !NEVER_REPLAYED.includes(path)) {
      headers.set("Idempotency-Key", idempotencyKey ?? crypto.randomUUID());
    }
    return exchange(this.#transport, url, { method, headers, signal, body: JSON.stringify(body) });
  }
}

function baseAddress(url: string): string {
  const address = URL.canParse(url) ? new URL(url) : undefined;
  if (!address || !/^https?:$/.test(address.protocol) || address.username || address.password || /[?#]/.test(url)) {
    throw new TypeError("url must be Wellkept's address, such as http://127.0.0.1:8000.");
  }
  return address.href.replace(/\/+$/, "").replace(/\/api\/v1$/, "");
}

function idOf(thing: Id): string {
  const id = typeof thing === "string" ? thing : thing?.id;
  if (!id) throw new TypeError('This has no id. The corrected record is under "record" in the answer of correct.');
  return id;
}

/** Encode a name as one part of a path. `fetch` would follow "." and ".." to another route, however they are encoded. */
function segment(name: string | undefined): string {
  if (!name || name === "." || name === "..") {
    throw new TypeError('An id or a name in a path cannot be empty, "." or "..".');
  }
  return encodeURIComponent(name);
}
