import { z } from 'zod'
import { label } from '../identifiers.js'
import { LIMITS } from '../limits.js'
import { PAID_BY } from '../paid-by.js'
import { httpUrlSchema } from './outbound.js'

const url = httpUrlSchema.max(LIMITS.pathLength)
const count = z.int().min(1)

/** An agent's `conduct:` block. Its keys are the extension's own, as they appear on the card. */
export const conductBlockSchema = z.strictObject({
  compensation: z.strictObject({
    paid_by: z.enum(PAID_BY),
    referral_fee: z.boolean(),
    listing_fee: z.boolean(),
    success_fee_pct: z.number().min(0).max(100).optional(),
    disclosure_url: url.optional(),
  }),
  measured_endpoints: z.array(url).min(1).optional(),
  conduct_record: url.optional(),
  witness_intake: url.optional(),
  verdict_recipe: z.json().optional(),
  consent: z.json().optional(),
  register: z.json().optional(),
  rings: z.json().optional(),
  identity: z.json().optional(),
  witness_policy: z.json().optional(),
})
export type ConductBlock = z.infer<typeof conductBlockSchema>

/** An agent's `requireWalk:` block. `by` lists `self`, which is the box, and the domains of witnesses who sign. */
export const walkRequirementSchema = z.strictObject({
  days: count,
  by: z.array(label(LIMITS.refLength).toLowerCase()).min(1).default(['self']),
})
export type WalkRequirement = z.infer<typeof walkRequirementSchema>

const watched = z.strictObject({ url, wire: z.enum(['1.0', '0.3', 'mcp']).optional() })

export const conductKeys = {
  register: z
    .strictObject({
      enabled: z.boolean().default(false),
      /** What the box walks by itself. */
      endpoints: z.array(z.union([url.transform((url): z.infer<typeof watched> => ({ url })), watched])).default([]),
      everyHours: count.default(24),
      vantage: label(LIMITS.refLength).default('the register'),
      /** The operator's other domains. A witness who signs from one is not independent. */
      operatorDomains: z.array(label(LIMITS.refLength).toLowerCase()).default([]),
      dailyCaps: z
        .strictObject({ total: count.default(500), perDomain: count.default(50), perAddress: count.default(5) })
        .prefault({}),
    })
    .prefault({}),
}
export type RegisterConfig = z.infer<typeof conductKeys.register>
