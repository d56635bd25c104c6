import type { Wire } from '../protocol.js'
import { type Parsed, parseJson } from '../python-json.js'
import { MAX_URL_LENGTH } from '../urls.js'

/** What came back from one request. A transport failure has status 0. */
export interface Answer {
  readonly status: number
  /** Names in lower case. */
  readonly headers: Readonly<Record<string, string>>
  readonly body: Buffer
  readonly failure?: string | undefined
}

/** All that the assertions depend on. A walk gathers it, and a replay reads it back from disk. */
export interface Evidence {
  readonly wire: Wire
  readonly local: boolean
  readonly target: string | null
  /** Nodes 0 and 1. */
  readonly cards: readonly [Answer, Answer]
  /** Node 3, which is absent when there is no target. */
  readonly reply: Answer | undefined
}

/** A stranger's string as a record may hold it. Unbounded, it would let an agent make its walks too large to file. */
export function bounded(value: unknown): string | null {
  return typeof value === 'string' ? value.slice(0, MAX_URL_LENGTH).replace(/\p{Cs}/gu, '\ufffd') : null
}

export function echoHeaders({ headers }: Answer): { a2a_extensions: string | null; x_a2a_extensions: string | null } {
  return { a2a_extensions: bounded(headers['a2a-extensions']), x_a2a_extensions: bounded(headers['x-a2a-extensions']) }
}

export function jsonOf({ status, body, failure }: Omit<Answer, 'headers'>): Parsed {
  if (status === 0) return { fault: `did not arrive: ${failure}` }
  return status === 200 ? parseJson(body) : { fault: `came with HTTP ${status}` }
}
