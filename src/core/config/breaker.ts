import { z } from 'zod'
import { idSchema } from '../identifiers.js'

const count = z.int().min(1).max(1000)
const seconds = z.number().positive().max(86_400)

const breakerSchema = z
  .strictObject({
    /** This many refusals within the window open the circuit. */
    limit: count.default(3),
    windowSeconds: seconds.default(60),
    /** So do this many with no success between them, however slowly they come. The default is three times `limit`. */
    streak: count.optional(),
    /** The same three keys for one verb, by its public name. */
    verbs: z
      .record(idSchema, z.strictObject({ limit: count, windowSeconds: seconds, streak: count }).partial())
      .default({}),
  })
  .prefault({})

export const breakerKeys = { breaker: breakerSchema }
export type BreakerSettings = z.infer<typeof breakerSchema>
