import type { z } from 'zod'
import { clean } from './clean.js'
import { LIMITS } from './limits.js'
import { refuse } from './refusal.js'

const SHOWN_ISSUES = 5

/** A path as a person writes it: `parts[0].text`. */
export function fieldOf(path: readonly PropertyKey[]): string {
  const steps = path.map((step) => (typeof step === 'number' ? `[${step}]` : `.${String(step)}`))
  return clean(steps.join('').replace(/^\./, '').slice(0, LIMITS.idLength)) || 'the input'
}

/** Parses input, or refuses it with the fields at fault. The values themselves are never echoed. */
export function validate<Output>(schema: z.ZodType<Output>, input: unknown): Output {
  const parsed = schema.safeParse(input)
  if (parsed.success) return parsed.data
  const issues = parsed.error.issues.slice(0, SHOWN_ISSUES)
  const fields = [...new Set(issues.map((issue) => fieldOf(issue.path)))]
  const message = issues.map((issue) => `${fieldOf(issue.path)}: ${clean(issue.message.slice(0, 300))}.`).join(' ')
  // Too many items is a matter of size. An identifier that is too long is simply not one.
  const tooLarge = issues.every((issue) => issue.code === 'too_big' && issue.origin === 'array')
  return tooLarge
    ? refuse('too_large', message, `Send fewer items in ${fields.join(', ')}.`, { fields })
    : refuse('incomplete_input', message, `Correct ${fields.join(', ')} and call again.`, { fields })
}
