import { z } from 'zod'
import { LIMITS } from '../../core/limits.js'

/** Callers treat a cursor as opaque. It is a place in commit order. */
export const cursorSchema = z
  .string()
  .regex(/^\d{1,15}$/, 'is not a cursor that this box gave')
  .transform(Number)

/** A longer wait is cut to the limit, since the caller polls again in any case. */
export const waitSchema = z
  .union([z.number(), z.string().transform(Number)])
  .pipe(z.number('must be a number of seconds').min(0))
  .transform((seconds) => Math.min(seconds, LIMITS.waitSeconds))
  .default(0)

export function nextCursor(rows: readonly { cursor: number }[], previous = 0): string {
  return String(rows.at(-1)?.cursor ?? previous)
}
