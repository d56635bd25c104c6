import { busFeature } from '../bus/feature.js'
import { SECOND } from '../core/limits.js'
import { BREAKER_VERBS } from '../guard/breaker-verbs.js'
import type { Feature, Services } from '../guard/feature.js'
import { TOKEN_VERBS } from '../guard/token-verbs.js'
import type { Door } from '../http/door.js'
import { mountBus } from '../http/routes/bus.js'
import { mountRelay } from '../http/routes/relay.js'
import { relayFeature } from '../relay/feature.js'
import { ownerFeature } from './owner.js'

/** Wires the parts of a box together. They start in this order, and stop in the opposite one. */
export function wireFeatures(services: Services, door: Door): Feature[] {
  const guard: Feature = {
    verbs: [...TOKEN_VERBS, ...BREAKER_VERBS],
    jobs: [{ name: 'refusal counts', everyMs: 10 * SECOND, run: () => services.pipeline.flushCounts() }],
  }
  const relay = relayFeature(services)
  mountBus(door)
  mountRelay(door, relay)
  return [guard, ownerFeature(services), busFeature(services), relay]
}
