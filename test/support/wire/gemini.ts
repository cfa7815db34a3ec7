import { halves, imageRules, isMisplaced, sign, sse, textIn, toolRules } from './rules.js';

const NOT_OPENAPI = ['$ref', '$schema', 'additionalProperties', 'oneOf', 'allOf', 'const'];

const partsWith = (content, key) => (content?.parts ?? []).filter((part) => part[key]);
const declarationsOf = (body) =>
  (body.tools ?? []).flatMap((tool) => tool.functionDeclarations ?? []);

function* openApiRules(schema) {
  for (const key of NOT_OPENAPI) if (key in schema) yield `Unknown name "${key}" in parameters`;
  if (Array.isArray(schema.type)) yield 'type cannot be a list in parameters';
  if (schema.enum?.some((value) => typeof value !== 'string')) yield 'enum values must be strings';
  const children = [Object.values(schema.properties ?? {}), schema.items ?? [], schema.anyOf ?? []];
  for (const child of children.flat()) yield* openApiRules(child);
}

function* contentRules({ contents, model = 'gemini-3' }, index) {
  const content = contents[index];
  if (content.parts.length === 0) yield 'contents.parts must not be empty';
  for (const part of content.parts) {
    if (part.text === '' && !part.thoughtSignature) yield 'a text part must not be empty';
    if (part.thoughtSignature && isMisplaced(part.thoughtSignature, model)) {
      yield 'Corrupted thought signature.';
    }
    for (const { inlineData } of [part, ...(part.functionResponse?.parts ?? [])]) {
      if (inlineData) yield* imageRules(inlineData.data);
    }
  }
  const [firstCall] = partsWith(content, 'functionCall');
  if (firstCall && contents[index - 1]?.role !== 'user') {
    yield 'a function call turn must come immediately after a user turn or a function response';
  }
  if (firstCall && !firstCall.thoughtSignature && !/^gemini-[12]/.test(model)) {
    yield 'Function call is missing a thought_signature in functionCall parts.';
  }
  const calls = partsWith(contents[index - 1], 'functionCall');
  if (calls.length !== partsWith(content, 'functionResponse').length) {
    yield 'the number of function response parts must equal the number of function call parts';
  }
}

export const gemini = {
  path: /^\/v1beta\/models\/(?<model>.+):streamGenerateContent$/,
  overflow: {
    status: 'INVALID_ARGUMENT',
    message: 'The input token count (9) exceeds the maximum number of tokens allowed (8).',
  },
  ping: ': ping\n\n',
  frame: sse,
  errorBody: (error, code = 503) => ({ error: { code, status: 'UNKNOWN', ...error } }),

  read: (body) => ({
    system: textIn(body.systemInstruction?.parts),
    tools: declarationsOf(body).map((tool) => tool.name),
    toolResults: body.contents
      .flatMap((content) => partsWith(content, 'functionResponse'))
      .map(({ functionResponse: { id, response } }) => ({ id, text: response.output })),
  }),

  *violations(body) {
    if (body.contents.at(-1)?.role !== 'user') yield 'the last turn must be from the user';
    for (const index of body.contents.keys()) yield* contentRules(body, index);
    const tools = declarationsOf(body);
    const searches = body.tools?.some((tool) => tool.googleSearch);
    if (searches && /^gemini-[12]/.test(body.model)) {
      yield 'Built-in tools and function calling cannot be combined';
    }
    yield* toolRules(tools, /^[a-zA-Z_][\w.:-]{0,127}$/);
    for (const { parameters, parametersJsonSchema } of tools) {
      if (parameters && parametersJsonSchema) yield 'send parameters or parametersJsonSchema';
      if (parameters) yield* openApiRules(parameters);
    }
  },

  stream(reply, body) {
    const chunk = (parts, rest = {}) => ({
      candidates: [{ content: { role: 'model', parts }, ...rest }],
    });
    const thoughtSignature = sign(body.model);
    const calls = reply.calls.map(({ id, name, json }, index) => ({
      functionCall: { id, name, args: json ? JSON.parse(json) : undefined },
      ...(index === 0 && { thoughtSignature }),
    }));
    const { input, output, cacheRead } = reply.usage;
    const usageMetadata = {
      promptTokenCount: input,
      cachedContentTokenCount: cacheRead,
      candidatesTokenCount: output,
    };
    const finishReason =
      { stop: 'STOP', length: 'MAX_TOKENS', refusal: 'SAFETY' }[reply.finish] ?? reply.finish;
    const { query, sources } = reply.search ?? {};
    const search = { id: 'search_1', toolType: 'GOOGLE_SEARCH_WEB' };
    const searchParts = [
      { toolCall: { ...search, args: { queries: [query] } }, thoughtSignature },
      { toolResponse: { ...search, response: { search_suggestions: 'html' } }, thoughtSignature },
    ];
    const showsSearch = query && body.toolConfig?.includeServerSideToolInvocations;
    const groundingMetadata = query && {
      webSearchQueries: [query],
      groundingChunks: sources.map(({ url, title }) => ({ web: { uri: url, title } })),
    };
    return {
      content: [
        ...halves(reply.reasoning).map((text) => chunk([{ text, thought: true }])),
        ...(showsSearch ? [chunk(searchParts)] : []),
        ...halves(reply.text).map((text) => chunk([{ text }])),
        // Without a call to carry it, the signature comes in a part of its own.
        chunk(calls.length > 0 ? calls : [{ text: '', thoughtSignature }]),
      ],
      ending: [{ ...chunk([{ text: '' }], { finishReason, groundingMetadata }), usageMetadata }],
    };
  },
};
