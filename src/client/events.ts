import { setTimeout as sleep } from 'node:timers/promises'
import { SECOND } from '../core/limits.js'
import { type Refusal, type Reply, unwrap } from '../core/refusal.js'
import type { BoxEvent } from './replies.js'
import { call, type Target } from './transport.js'

export interface Following {
  /** The cursor of the last event seen. Without one, only new events come. */
  readonly after?: string
  readonly signal?: AbortSignal
  /** Told when the box stops answering, once for each outage. */
  readonly onInterrupted?: (cause: Refusal) => void
}

export interface EventPage {
  readonly events: readonly BoxEvent[]
  readonly cursor: string
}

const POLL_SECONDS = 25

export function pollEvents(target: Target, { after, signal }: Following, wait = 0): Promise<Reply<EventPage>> {
  return call(target, { path: '/v1/events/poll', query: { after, wait }, signal })
}

/** Yields events in commit order, with no gap over a restart of the box. Any lasting refusal is thrown as `Refused`. */
export async function* followEvents(target: Target, following: Following = {}): AsyncGenerator<BoxEvent> {
  const { signal, onInterrupted } = following
  // The first answer comes at once, to fix the starting point and to fail early on a wrong address.
  let reply = await pollEvents(target, following)
  if (signal?.aborted) return
  let { cursor } = unwrap(reply)
  let interrupted = false
  while (!signal?.aborted) {
    if (!reply.ok && (reply.error === 'unavailable' || reply.error === 'rate_limited')) {
      if (!interrupted) onInterrupted?.(reply)
      interrupted = true
      await sleep((reply.retryAfterSeconds ?? 0.5) * SECOND, undefined, { signal }).catch(() => {})
    } else {
      const page = unwrap(reply)
      interrupted = false
      cursor = page.cursor
      yield* page.events
    }
    reply = await pollEvents(target, { after: cursor, signal }, POLL_SECONDS)
  }
}
