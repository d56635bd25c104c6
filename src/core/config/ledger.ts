import { z } from 'zod'
import { httpUrlSchema } from './outbound.js'

const PUBLIC_CALENDARS = [
  'https://a.pool.opentimestamps.org',
  'https://b.pool.opentimestamps.org',
  'https://a.pool.eternitywall.com',
  'https://ots.btc.catallaxy.com',
]

export const ledgerKeys = {
  ledger: z
    .strictObject({
      /** An epoch is sealed when it has this many records, or is this old. */
      epochRecords: z.int().min(3).default(10_000),
      epochMinutes: z.number().min(0.001).default(60),
      /** How often a host and its hub exchange checkpoints. */
      witnessSeconds: z.number().min(0.05).max(86_400).default(60),
      anchor: z
        .strictObject({
          /** Without it, nothing is stamped until someone runs `ledger anchor`. */
          everyHours: z.number().min(0.0001).optional(),
          calendars: z.array(httpUrlSchema).min(1).max(8).default(PUBLIC_CALENDARS),
          /** An Esplora server that is trusted for Bitcoin's block headers. */
          headersFrom: httpUrlSchema.optional(),
        })
        .prefault({}),
    })
    .prefault({}),
}
