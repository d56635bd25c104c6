import { mkdirSync, writeFileSync } from 'node:fs'
import { type HomeLock, lockHome } from '../box/lock.js'
import { call } from '../client/transport.js'
import type { Home } from '../core/home.js'
import { SECOND } from '../core/limits.js'
import { refuse } from '../core/refusal.js'
import { socketAddress } from '../core/socket.js'

const PATIENCE = 20 * SECOND

/** Stops the home's box, if one runs, and keeps hooks from starting another. Gives the home's lock. */
export async function stopBox(home: Home): Promise<{ lock: HomeLock; wasRunning: boolean }> {
  mkdirSync(home.dir, { recursive: true, mode: 0o700 })
  writeFileSync(home.downMarker, '')
  const deadline = performance.now() + PATIENCE
  // Asked again each time, since a box that is still starting does not listen yet.
  for (let wasRunning = false; performance.now() < deadline; wasRunning = true) {
    const lock = await lockHome(home, wasRunning ? SECOND / 5 : 0)
    if (lock) return { lock, wasRunning }
    await call({ socketPath: socketAddress(home) }, { path: '/v1/shutdown', body: {}, timeoutMs: 2 * SECOND })
  }
  return refuse('unavailable', `The box of ${home.dir} does not stop.`, `End the process that holds ${home.lock} open.`)
}
