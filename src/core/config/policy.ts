import { z } from 'zod'
import { label, nameSchema } from '../identifiers.js'
import { LIMITS } from '../limits.js'

const glob = label(LIMITS.refLength)
const selectors = z.union([glob, z.array(glob).min(1)])
const effect = z.enum(['allow', 'deny'])

export const teamsSchema = z.record(nameSchema, z.array(glob)).default({})

export const policySchema = z
  .strictObject({
    default: effect.default('allow'),
    rules: z
      .array(z.strictObject({ from: selectors, to: selectors, effect, hint: label(LIMITS.reasonLength).optional() }))
      .default([]),
    protected: z.array(glob).default([]),
  })
  .prefault({})

/** What the ledger stores by digest, and all that a verdict depends on. It holds no secrets. */
export const policyDocumentSchema = z.strictObject({ teams: teamsSchema, policy: policySchema })
export type PolicyDocument = z.infer<typeof policyDocumentSchema>
