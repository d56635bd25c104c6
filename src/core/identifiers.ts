import { z } from 'zod'
import { clean } from './clean.js'
import { LIMITS } from './limits.js'

/** One line of capped text, cleaned of control and bidi characters. */
export function label(maxLength: number): z.ZodString {
  return z.string().overwrite(clean).min(1).max(maxLength)
}

function word(maxLength: number): z.ZodString {
  return label(maxLength).regex(/^[\p{L}\p{M}\p{N}._@+-]*$/u, 'may hold only letters, digits and . _ @ + -')
}

/** A profile, a user, an agent, a host or a team. */
export const nameSchema = word(LIMITS.nameLength)

/** It holds no colon, so that `<hostId>:<sessionId>` splits one way only. */
export const sessionIdSchema = word(LIMITS.idLength)

export const idSchema = label(LIMITS.idLength).regex(/^\S*$/, 'may hold no spaces')
export const addressSchema = label(LIMITS.refLength)
export const pathSchema = label(LIMITS.pathLength)
