import { setTimeout as sleep } from 'node:timers/promises'
import { call, type Request } from '../client/transport.js'
import type { Home } from '../core/home.js'
import { SECOND } from '../core/limits.js'
import { Refused, type Reply } from '../core/refusal.js'
import { socketAddress } from '../core/socket.js'

/** Calls the local box as this server's session. */
export type Link = <T = object>(request: Request) => Promise<Reply<T>>

const PAUSES_MS = [50, 250, 750]
/** A call that took longer than this to fail met a hung box, not one that was being replaced. */
const PATIENCE_MS = 5 * SECOND

/**
 * `sessionId` starts the box if need be. A call that meets no box is made again, which carries the server over a
 * restart or an upgrade, so every request must be safe to repeat.
 */
export function linkTo(home: Home, sessionId: () => Promise<string>, signal: AbortSignal): Link {
  const once = async <T>(request: Request): Promise<Reply<T>> => {
    try {
      const session = await sessionId()
      return await call<T>({ socketPath: socketAddress(home), session }, { ...request, signal })
    } catch (thrown) {
      if (thrown instanceof Refused) return thrown.refusal
      throw thrown
    }
  }
  return async <T>(request: Request): Promise<Reply<T>> => {
    const deadline = Date.now() + PATIENCE_MS + (Number(request.query?.wait) || 0) * SECOND
    let reply = await once<T>(request)
    for (const pause of PAUSES_MS) {
      if (reply.ok || reply.error !== 'unavailable' || signal.aborted || Date.now() > deadline) break
      await sleep(pause)
      reply = await once<T>(request)
    }
    return reply
  }
}
