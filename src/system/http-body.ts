// Reads the body of a response, always with a cap on what is buffered.

/** The body as text. What lies beyond `limit` characters is not read. */
export async function readText(body: AsyncIterable<Uint8Array>, limit: number): Promise<string> {
  const decoder = new TextDecoder();
  let text = '';
  for await (const chunk of body) {
    text += decoder.decode(chunk, { stream: true });
    if (text.length >= limit) break;
  }
  return text.slice(0, limit);
}

/** The body's lines, without their endings. A line of more than `limit` characters is an error. */
export async function* readLines(
  body: AsyncIterable<Uint8Array>,
  limit: number,
): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let line = '';
  for await (const chunk of body) {
    const pieces = decoder.decode(chunk, { stream: true }).split('\n');
    for (const [index, piece] of pieces.entries()) {
      line += piece;
      if (line.length > limit)
        throw new Error(`a line of the response exceeds ${limit} characters`);
      if (index === pieces.length - 1) break;
      yield line.endsWith('\r') ? line.slice(0, -1) : line;
      line = '';
    }
  }
  if (line) yield line;
}

/** `Response` takes an iterable too, but then throws an uncaught error if it is cancelled. */
export function toWebStream(
  chunks: AsyncIterator<Uint8Array>,
  cancel?: () => void,
): ReadableStream<Uint8Array> {
  return new ReadableStream({
    async pull(controller) {
      const next = await chunks.next();
      if (next.done) controller.close();
      else controller.enqueue(next.value);
    },
    cancel,
  });
}
