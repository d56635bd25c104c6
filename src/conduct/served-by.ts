import { BlockList, isIP } from 'node:net'
import { listed } from './protocol.js'
import { isLoopbackUrl, plainUrl } from './urls.js'

/** As much of a request as the echo needs. A request of `node:http` or Express is one. */
export interface IncomingRequest {
  /** Names in lower case. */
  readonly headers: Readonly<Record<string, string | readonly string[] | undefined>>
  /** The path that was asked for, with any query. */
  readonly url?: string | undefined
  /** Express keeps the whole path here when a router has shortened `url`. */
  readonly originalUrl?: string | undefined
  readonly socket?: { readonly remoteAddress?: string | undefined; readonly encrypted?: boolean } | undefined
}

const familyOf = (address: string): 'ipv4' | 'ipv6' => (isIP(address) === 6 ? 'ipv6' : 'ipv4')

/** A test for whether a request came straight from one of these addresses or CIDR ranges. */
export function cameFrom(ranges: readonly string[]): (request: IncomingRequest) => boolean {
  const list = new BlockList()
  for (const range of ranges) {
    const [address = '', bits] = range.split('/')
    if (!isIP(address) || !/^\d+$/.test(bits ?? '0')) throw new TypeError(`${range} is not an address or a CIDR range.`)
    if (bits === undefined) list.addAddress(address, familyOf(address))
    else list.addSubnet(address, Number(bits), familyOf(address))
  }
  return ({ socket }) =>
    socket?.remoteAddress !== undefined && list.check(socket.remoteAddress, familyOf(socket.remoteAddress))
}

/** What the nearest proxy says of the request. It wrote the last member of each list; a caller may have written the rest. */
function forwarded({ headers }: IncomingRequest): { host?: string; proto?: string; prefix?: string } {
  const last = (name: string): string | undefined => listed(headers[name]).at(-1)
  const standard = (key: string): string | undefined =>
    new RegExp(`(?:^|;)\\s*${key}="?([^";]+)`, 'i').exec(last('forwarded') ?? '')?.[1]
  return {
    host: last('x-forwarded-host') ?? standard('host'),
    proto: last('x-forwarded-proto') ?? standard('proto'),
    prefix: last('x-forwarded-prefix')?.replace(/\/$/, ''),
  }
}

/** The URL that received a request. It is https, as the protocol has it, except for plain http on loopback. */
export function servedBy(request: IncomingRequest, viaTrustedProxy: boolean): string | null {
  const proxy = viaTrustedProxy ? forwarded(request) : {}
  const host = proxy.host ?? listed(request.headers[':authority'] ?? request.headers.host)[0]
  if (host === undefined || /[/?#@\s]/.test(host)) return null
  const encrypted = proxy.proto ? proxy.proto === 'https' : request.socket?.encrypted
  const scheme = !encrypted && isLoopbackUrl(`http://${host}`) ? 'http' : 'https'
  const path = (request.originalUrl ?? request.url ?? '/').replace(/^https?:\/\/[^/]*/i, '')
  return plainUrl(`${scheme}://${host}${proxy.prefix ?? ''}${path}`)
}
