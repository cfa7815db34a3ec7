import * as z from 'zod';
import { type Route, successStatusOf } from '../../api/routes/route.js';
import { ROUTES } from '../../api/routes.js';
import { failure } from '../../api/schemas.js';
import type { JsonObject } from '../../core/json.js';
import { ownVersion } from '../../system/own-package.js';

const ACCESS = {
  reader: 'For whoever can see the thread.',
  owner: "For the thread's owner.",
  admin: 'For an admin.',
};

/** The OpenAPI 3.1 document, from the schemas that check the requests. */
export function openApiDocument(): JsonObject {
  const paths: Record<string, Record<string, object>> = {};
  for (const [operationId, route] of Object.entries<Route>(ROUTES)) {
    const path = route.path.replace(/:(\w+)/g, '{$1}');
    paths[path] = {
      ...paths[path],
      [route.method.toLowerCase()]: { operationId, ...operationOf(route) },
    };
  }
  const document = {
    openapi: '3.1.0',
    info: { title: 'Tenon', version: ownVersion() },
    servers: [{ url: '/v1' }],
    security: [{ token: [] }],
    components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
    paths,
  };
  return JSON.parse(JSON.stringify(document));
}

function operationOf(route: Route): object {
  const { summary, access, body, reply, format } = route;
  const type = format === 'text' ? 'text/plain' : 'application/json';
  const content = (media: string, schema: z.ZodType, io: 'input' | 'output') => ({
    [media]: { schema: schemaOf(schema, io) },
  });
  return {
    summary,
    description: access && ACCESS[access],
    parameters: parametersOf(route),
    requestBody: body && {
      required: !body.safeParse({}).success,
      content: content(type, body, 'input'),
    },
    responses: {
      [successStatusOf(route)]: {
        description: format === 'events' ? 'Server-sent events, each with such data' : 'Done',
        content:
          reply && content(format === 'events' ? 'text/event-stream' : type, reply, 'output'),
      },
      default: {
        description: 'Refused or failed',
        content: content('application/json', failure, 'output'),
      },
    },
  };
}

function parametersOf({ path, query, headers = {} }: Route): object[] {
  const text = { type: 'string' };
  return [
    ...Array.from(path.matchAll(/:(\w+)/g), ([, name]) => ({
      name,
      in: 'path',
      required: true,
      schema: text,
    })),
    ...Object.entries<z.ZodType>(query?.shape ?? {}).map(([name, schema]) => {
      return {
        name,
        in: 'query',
        required: !schema.safeParse(undefined).success,
        schema: schemaOf(schema, 'output'),
      };
    }),
    ...Object.entries(headers).map(([name, description]) => ({
      name,
      in: 'header',
      description,
      schema: text,
    })),
  ];
}

function schemaOf(schema: z.ZodType, io: 'input' | 'output'): object {
  return { ...z.toJSONSchema(schema, { io }), $schema: undefined };
}
