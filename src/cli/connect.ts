import { targetOf } from '../client/target.js'
import { call, type Request, type Target } from '../client/transport.js'
import { homeAt } from '../core/home.js'
import { type Success, unwrap } from '../core/refusal.js'
import { ensureBox } from '../harness/launch.js'

/** `SIGNALBOX_URL`, or else the box of this home, which is started if it is not running. */
export async function boxTarget(): Promise<Target> {
  const target = targetOf()
  if ('socketPath' in target) await ensureBox(homeAt())
  return target
}

/** Calls the box. A refusal ends the command. */
export async function ask<T = object>(request: Request): Promise<Success<T>> {
  return unwrap(await call<T>(await boxTarget(), request))
}
