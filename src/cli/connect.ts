import { call, type Request, type Target } from '../client/transport.js'
import { homeAt } from '../core/home.js'
import { type Success, unwrap } from '../core/refusal.js'
import { socketAddress } from '../core/socket.js'
import { ensureBox } from '../harness/launch.js'

function remoteTarget(): Target | undefined {
  const { SIGNALBOX_URL: url, SIGNALBOX_TOKEN: token } = process.env
  return url ? { url, token: token?.trim() } : undefined
}

/** `SIGNALBOX_URL`, or else the box of this home, which is started if it is not running. */
export async function boxTarget(): Promise<Target> {
  return remoteTarget() ?? { socketPath: await ensureBox(homeAt()) }
}

/** The same, without starting anything. */
export function existingTarget(): Target {
  return remoteTarget() ?? { socketPath: socketAddress(homeAt()) }
}

/** Calls the box. A refusal ends the command. */
export async function ask<T = object>(request: Request): Promise<Success<T>> {
  return unwrap(await call<T>(await boxTarget(), request))
}
