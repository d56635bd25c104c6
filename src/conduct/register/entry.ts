import type { WalkFacts } from '../facts.js'
import type { State } from '../register-reading.js'
import type { Standing } from '../witness.js'

/** The kinds of the public log's records. */
export const LOGGED = { walk: 'register.walk', close: 'register.close', ring: 'register.ring' } as const

/** What the public log holds of one filed walk. Monthly records are built from nothing else. */
export type WalkEntry = WalkFacts & {
  readonly sha: string
  readonly received_at: string
  readonly signed_domain: string | null
  readonly standing: Standing
  /** Whether it is the first of its witness, endpoint and day. */
  readonly counted: boolean
  /** The month whose record takes it: that of `walked_at`, or of `received_at` if the first was closed by then. */
  readonly month: string
  /** The commitment that it makes, or the one that it reveals. */
  readonly commitment: string | null
  /** Whether the register's operator also serves the agent. */
  readonly first_party: boolean
}

export function identityOf({
  signed_domain,
  name,
  standing,
}: Pick<WalkEntry, 'signed_domain' | 'name' | 'standing'>): string {
  if (standing === 'register') return 'register'
  return signed_domain === null ? `name:${name}` : `domain:${signed_domain}`
}

/** The state that one walk would give its endpoint. */
export function statusOf({ ok, reached }: Pick<WalkEntry, 'ok' | 'reached'>): State {
  return ok ? 'verified' : ok === false && !reached ? 'held' : 'pending'
}

export const MONTH = /^2\d{3}-(0[1-9]|1[0-2])$/

/** `YYYY-MM`, moved by a number of months. */
export function monthOf(time: string | number, offset = 0): string {
  const date = new Date(time)
  return new Date(Date.UTC(date.getUTCFullYear(), date.getUTCMonth() + offset)).toISOString().slice(0, 7)
}

export function* monthsBetween(first: string, last: string): Generator<string> {
  for (let month = first; month <= last; month = monthOf(month, 1)) yield month
}

export function dayOf(time: number): string {
  return new Date(time).toISOString().slice(0, 10)
}
