import { SECOND } from '../../src/core/limits.js'
import { Refused, type Reply, refusal, type Success, unwrap } from '../../src/core/refusal.js'

/** Read once: some browsers resolve a relative base again after the address has changed. */
export const CONSOLE_ROOT = new URL(document.baseURI)

/** Past this a connection counts as dead. */
const PATIENCE = 15 * SECOND
const SILENT = refusal('unavailable', 'The box does not answer.', 'Check that it is up: signalbox status')

export type Query = Readonly<Record<string, string | number | null | undefined>>

/** A template tag that keeps each value inside its own segment of a path. */
export function path(fixed: TemplateStringsArray, ...values: readonly (string | number)[]): string {
  return String.raw(fixed, ...values.map(encodeURIComponent))
}

export function withQuery(base: string, query: Query): string {
  const given = Object.entries(query).flatMap(([name, value]) => ((value ?? '') === '' ? [] : [[name, String(value)]]))
  return given.length > 0 ? `${base}?${new URLSearchParams(given)}` : base
}

export function boxUrl(route: string): string {
  return new URL(`../${route}`, CONSOLE_ROOT).href
}

/** Never throws: a box that cannot be reached is the refusal `unavailable`. */
export async function request<T>(route: string, init: RequestInit = {}): Promise<Reply<T>> {
  try {
    const response = await fetch(boxUrl(route), { cache: 'no-store', signal: AbortSignal.timeout(PATIENCE), ...init })
    const body = await response.json()
    // A monthly record is a file, and has no `ok`. Whatever else lacks one came from a proxy.
    return 'ok' in body ? body : response.ok ? { ok: true, ...body } : SILENT
  } catch {
    return SILENT
  }
}

/** Changes something, for as long as that takes. A refusal is thrown. */
export async function post<T = object>(route: string, body: object = {}, token?: string): Promise<Success<T>> {
  const headers = { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${token}` }) }
  return unwrap(await request<T>(route, { method: 'POST', headers, body: JSON.stringify(body), signal: null }))
}

export async function remove(route: string): Promise<void> {
  unwrap(await request(route, { method: 'DELETE' }))
}

export async function fetchBytes(route: string): Promise<Uint8Array> {
  const response = await fetch(boxUrl(route)).catch(() => undefined)
  if (!response?.ok) throw new Refused((await response?.json().catch(() => undefined)) ?? SILENT)
  return new Uint8Array(await response.arrayBuffer())
}
