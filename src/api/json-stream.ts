/** A reply that is too large to hold at once. It is JSON already, and is made as the client reads. */
export type JsonStream = ReadableStream<Uint8Array>;

/** Streams `{ [key]: [...] }`, whose list is the items of all the pages. No page may be empty. */
export function streamList(key: string, pages: AsyncIterator<object[]>): JsonStream {
  const encoder = new TextEncoder();
  let separator = '';
  return new ReadableStream({
    start: (controller) => controller.enqueue(encoder.encode(`{${JSON.stringify(key)}:[`)),
    async pull(controller) {
      const { done, value } = await pages.next();
      const text = done ? ']}' : separator + JSON.stringify(value).slice(1, -1);
      separator = ',';
      controller.enqueue(encoder.encode(text));
      if (done) controller.close();
    },
  });
}

export function jsonBody(reply: unknown): string | JsonStream {
  return reply instanceof ReadableStream ? reply : JSON.stringify(reply);
}
