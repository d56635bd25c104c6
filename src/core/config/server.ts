import { z } from 'zod'
import { pathSchema } from '../identifiers.js'

const addressRange = z.union([z.ipv4(), z.ipv6(), z.cidrv4(), z.cidrv6()], 'must be an IP address or a CIDR range')

export const serverKeys = {
  /** Read at start. */
  tls: z.strictObject({ cert: pathSchema, key: pathSchema }).optional(),
  /** Whose `X-Forwarded-*` headers to believe. Read at start. */
  trustedProxies: z.array(addressRange).default([]),
  relay: z
    .strictObject({
      heartbeatSeconds: z.number().min(0.05).max(3600).default(15),
      staleAfterSeconds: z.number().min(0.2).default(90),
    })
    .prefault({}),
}
