import type { IncomingHttpHeaders } from 'node:http'
import { fail } from '../a2a/errors.js'
import { parseJson } from '../a2a/json.js'
import type { Operation, ParamsOf, Version } from '../a2a/operations.js'
import type { Failure } from './failure.js'

/** An HTTP request, as much of it as the bindings read. */
export interface Arrival {
  readonly method: string
  readonly headers: IncomingHttpHeaders
  readonly query: URLSearchParams
  readonly body: Uint8Array | undefined
}

export type Asked = { [O in Operation]: { readonly operation: O; readonly params: ParamsOf<O> } }[Operation]

/** One request on one binding: what it asks, and how to answer it. */
export interface Binding {
  readonly version: Version
  readonly contentType: string
  /** Throws the protocol's error if the request is malformed. */
  read(): Asked
  wrap(result: unknown): unknown
  failure(failure: Failure): { status: number; body: unknown }
}

const utf8 = new TextDecoder('utf-8', { fatal: true })

/** The version that a request names, as major.minor. None means 0.3. */
export function versionAsked({ headers, query }: Pick<Arrival, 'headers' | 'query'>): string {
  const named = `${headers['a2a-version'] ?? query.get('A2A-Version') ?? query.get('a2a-version') ?? ''}`.trim()
  return named === '' ? '0.3' : (/^(\d+\.\d+)(\.\d+)?$/.exec(named)?.[1] ?? named.slice(0, 20))
}

export function jsonBody({ headers, body }: Arrival): unknown {
  // A web page can post any other type to a box on loopback without the browser asking first.
  if (!/^application\/(a2a\+)?json\s*(;|$)/i.test(headers['content-type'] ?? '')) {
    fail('CONTENT_TYPE_NOT_SUPPORTED', 'Send the request as application/json.')
  }
  let text: string
  try {
    text = utf8.decode(body)
  } catch {
    return fail('PARSE_ERROR', 'The request is not UTF-8.')
  }
  return parseJson(text, 'PARSE_ERROR', 'The request')
}
