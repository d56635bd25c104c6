import { z } from 'zod'

export const harnessKeys = {
  harnesses: z
    .strictObject({
      /** Whether mail starts a turn in an idle session. */
      wake: z.boolean().default(true),
      /** A shell command that changes more files than this is a sweep, which peers get only a notice of. */
      bulkFiles: z.int().positive().default(20),
      /** When to end a silent session whose process tells nothing. Time asleep does not count. */
      idleHours: z.number().positive().default(8),
    })
    .prefault({}),
}
