const ATTACHMENTS = new Set<unknown>(
  "image image_url input_image audio input_audio video file input_file reasoning-file document".split(" "),
);

type Part = { [field: string]: unknown };

/** Holds a transcript's pictures and files while it is away. They can be large, and need not be JSON. */
export class Attachments {
  readonly #held = new Map<unknown, Part>();

  /** Return a message with a marker in place of each attachment. */
  takenFrom(message: object): Part {
    return withParts(message as Part, (part) => {
      if (!ATTACHMENTS.has(part.type)) return undefined;
      const marker = { type: "file", file_id: `wellkept-${this.#held.size}` };
      this.#held.set(marker.file_id, part);
      return marker;
    });
  }

  putBack(message: object): object {
    return withParts(message as Part, (part) => (part.type === "file" ? this.#held.get(part.file_id) : undefined));
  }
}

/** Copy a message or a part, with the parts in it that `swap` replaces, those of a tool's result included. */
function withParts(holder: Part, swap: (part: Part) => Part | undefined): Part {
  const copy = { ...holder };
  for (const field of holder.type === "content" ? ["value"] : ["content", "parts"]) {
    const parts = holder[field];
    if (Array.isArray(parts)) copy[field] = parts.map((part) => (isPart(part) ? (swap(part) ?? withParts(part, swap)) : part));
  }
  if (isPart(holder.output) && holder.output.type === "content") copy.output = withParts(holder.output, swap);
  return copy;
}

function isPart(value: unknown): value is Part {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
