// An event only says that something changed. Each view then reads its state again, so an outage can leave no gap.
import { useEffect, useState, useSyncExternalStore } from 'react'
import { SECOND } from '../../src/core/limits.js'
import type { Refusal } from '../../src/core/refusal.js'
import { request, withQuery } from './api.js'

/** However busy the box, a view is read at most this often. */
const REST = SECOND
/** However quiet, at least this often: breakers, calls and the passing of time make no events. */
const QUIET_SECONDS = 5
const PUBLIC_REST = 15 * SECOND

const readers = new Set<(urgent: boolean) => void>()
const connection = new EventTarget()
let lostAt: number | undefined

/** Reads every view again. After the viewer's own action it is `urgent`, and includes those that are read seldom. */
export function refresh(urgent = true): void {
  for (const read of readers) read(urgent)
}

function report(answered: boolean): void {
  lostAt = answered ? undefined : (lostAt ?? Date.now())
  connection.dispatchEvent(new Event('change'))
}

function onConnection(notify: () => void): () => void {
  connection.addEventListener('change', notify)
  return () => connection.removeEventListener('change', notify)
}

/** When the box stopped answering, while it does not. */
export function useLostAt(): number | undefined {
  return useSyncExternalStore(onConnection, () => lostAt)
}

const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms))

/** A hidden tab holds no connection, of which a browser allows a host only six. */
async function untilVisible(): Promise<void> {
  while (document.hidden) {
    await new Promise((shown) => document.addEventListener('visibilitychange', shown, { once: true }))
  }
}

/** Keeps every view current, until the result is called. */
export function followBox(signedIn: boolean): () => void {
  let following = true
  async function follow(): Promise<void> {
    for (let first = true; following; first = false) {
      // The cursor is taken before the views are read, so whatever they miss ends the wait below.
      const head = await request<{ cursor?: string }>(signedIn ? 'v1/events/poll' : 'healthz')
      const answered = head.ok || head.error !== 'unavailable'
      if (answered && (signedIn || !first)) refresh(lostAt !== undefined)
      report(answered)
      await sleep(signedIn || !answered ? REST : PUBLIC_REST)
      if (following && head.ok && head.cursor) {
        await request(withQuery('v1/events/poll', { after: head.cursor, wait: QUIET_SECONDS }))
      }
      await untilVisible()
    }
  }
  void follow()
  return () => {
    following = false
  }
}

export interface Read<T> {
  readonly data?: T
  readonly refusal?: Refusal
}

const PASSING: readonly Refusal['error'][] = ['unavailable', 'rate_limited', 'unauthenticated']

/** A route's answer, kept current. `restMs` spares a route that costs the box something. */
export function useRead<T>(route: string | undefined, restMs = 0): Read<T> {
  const [state, setState] = useState<Read<T> & { route?: string }>({})
  useEffect(() => {
    if (route === undefined) return undefined
    let dueAt = 0
    let wanted = false
    let busy = false
    async function read(urgent: boolean): Promise<void> {
      wanted ||= urgent || Date.now() >= dueAt
      if (busy) return
      for (busy = true; wanted; ) {
        wanted = false
        const reply = await request<T>(route as string)
        if (!readers.has(read)) return
        // The box records each refusal, so a lasting one is not asked for again and again.
        const passing = !reply.ok && PASSING.includes(reply.error)
        dueAt = reply.ok ? Date.now() + restMs : passing ? 0 : Number.POSITIVE_INFINITY
        setState((last) => {
          if (reply.ok) return { route, data: reply }
          return passing && last.route === route && last.data ? last : { route, refusal: reply }
        })
      }
      busy = false
    }
    readers.add(read)
    void read(true)
    return () => {
      readers.delete(read)
      setState({})
    }
  }, [route, restMs])
  return state.route === route ? state : {}
}
