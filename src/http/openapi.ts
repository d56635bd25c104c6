import { z } from 'zod'
import { REFUSAL_KINDS } from '../core/refusal.js'
import { VERSION } from '../core/version.js'
import { type Route, verbOf } from './door.js'

const PARAMETER = /:(\w+)/g

const REFUSAL = {
  type: 'object',
  required: ['ok', 'error', 'message', 'remediate'],
  properties: {
    ok: { const: false },
    error: { enum: REFUSAL_KINDS },
    message: { type: 'string' },
    remediate: { type: 'string' },
    fields: { type: 'array', items: { type: 'string' } },
    retryAfterSeconds: { type: 'number' },
    inner: { $ref: '#/components/schemas/Refusal' },
  },
}

const json = (schema: object): object => ({ 'application/json': { schema } })

function operationOf(route: Route): object {
  const verb = verbOf(route)
  const { properties = {}, required = [] } = z.toJSONSchema(verb.input, { io: 'input', unrepresentable: 'any' })
  const inPath = [...route.path.matchAll(PARAMETER)].map(([, name = '']) => name)
  const rest = Object.entries(properties).filter(([name]) => !inPath.includes(name))
  const inQuery = route.method === 'POST' ? [] : rest
  const body = {
    type: 'object',
    properties: Object.fromEntries(rest),
    required: required.filter((name) => !inPath.includes(name)),
  }
  return {
    summary: verb.summary,
    description: `Runs the verb \`${verb.name}\`. Roles: ${verb.allow.join(', ')}.`,
    security: verb.allow.includes('anonymous') ? [] : [{ token: [] }],
    parameters: [
      ...inPath.map((name) => ({ name, in: 'path', required: true, schema: properties[name] ?? { type: 'string' } })),
      ...inQuery.map(([name, schema]) => ({ name, in: 'query', required: required.includes(name), schema })),
    ],
    requestBody: route.method === 'POST' ? { content: json(body) } : undefined,
    responses: {
      200: { description: 'Success.' },
      default: { description: 'A refusal.', content: json({ $ref: '#/components/schemas/Refusal' }) },
    },
  }
}

/** The API's description, generated from the routes and their verbs' schemas. */
export function openApiOf(routes: readonly Route[]): object {
  const paths: Record<string, object> = {}
  for (const route of routes) {
    const path = route.path.replace(PARAMETER, '{$1}')
    paths[path] = { ...paths[path], [route.method.toLowerCase()]: operationOf(route) }
  }
  return {
    openapi: '3.1.0',
    info: { title: 'Signalbox', version: VERSION },
    paths,
    components: { schemas: { Refusal: REFUSAL }, securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
  }
}
