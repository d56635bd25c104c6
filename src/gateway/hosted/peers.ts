// Calls from a replica to the one that owns a hosted session. They travel as A2A 1.0 JSON-RPC.
import { MINUTE, SECOND } from '../../core/limits.js'
import { refuse } from '../../core/refusal.js'
import type { Surroundings } from '../surroundings.js'
import type { Discovery } from '../upstream/discovery.js'
import { exchange } from '../upstream/exchange.js'
import { HttpUpstream } from '../upstream/http-upstream.js'
import { Link } from '../upstream/link.js'
import { Secrets } from '../upstream/secrets.js'
import type { UpstreamCall } from '../upstream/upstream.js'
import type { Placed } from './placement.js'

export const PEER_PATH = '/internal/hosted'
export const PEER_HEADER = 'signalbox-forward'

export type Stopping = 'evicted' | 'operator'
export type Order =
  | { readonly call: Pick<UpstreamCall, 'session' | 'caller' | 'headers'> }
  | { readonly stop: string; readonly reason: Stopping }

/** It claims everything, since the owner checks each call against the agent's real card. */
const ANY_AGENT: Discovery['card'] = {
  name: 'replica',
  description: '',
  version: '',
  capabilities: { streaming: true, extendedAgentCard: true },
  defaultInputModes: [],
  defaultOutputModes: [],
  skills: [],
}

export class Peers {
  private readonly link = new Link({}, new Secrets('.'))

  constructor(private readonly around: Surroundings) {}

  upstream({ url }: Placed, timeoutSeconds: number): HttpUpstream {
    const { origin, hostname } = new URL(url)
    const found: Discovery = {
      card: ANY_AGENT,
      endpoint: { wire: 'jsonrpc-1.0', origin, paths: [PEER_PATH] },
      hosts: [hostname],
    }
    const { startSeconds, maxResponseBytes } = this.around.services.config().gateway
    const bounds = { timeoutMs: (timeoutSeconds + startSeconds) * SECOND, maxBytes: maxResponseBytes }
    const sign = ({ session, caller, headers }: UpstreamCall): Record<string, string> =>
      this.headersFor({ call: { session, caller, headers } })
    return new HttpUpstream(async () => found, this.link, bounds, sign)
  }

  /** Asks the owner to stop a process, and says whether it did. */
  async stop({ url, session }: Placed, reason: Stopping): Promise<boolean> {
    const headers = this.headersFor({ stop: session, reason })
    const outgoing = { origin: new URL(url).origin, path: PEER_PATH, method: 'DELETE', headers }
    const answer = exchange(await this.link.dispatcher(), outgoing, { timeoutMs: 10 * SECOND, maxBytes: 4096 })
    return answer.then(
      ({ status }) => status === 200,
      () => false,
    )
  }

  read(header: unknown): Order {
    const text = this.around.keys.verify('forward', String(header))
    const order = text && (JSON.parse(Buffer.from(text, 'base64url').toString()) as Order & { expires: number })
    if (order && order.expires > Date.now()) return order
    return refuse('unauthenticated', 'This route is for replicas of this box.', 'Call the agent at /agents/{name}.')
  }

  close(): void {
    this.link.destroy()
  }

  private headersFor(order: Order): Record<string, string> {
    const text = Buffer.from(JSON.stringify({ ...order, expires: Date.now() + MINUTE })).toString('base64url')
    return { [PEER_HEADER]: this.around.keys.sign('forward', text) }
  }
}
