import { causeOf, refuse } from '../core/refusal.js'
import { StoreUnavailable } from '../store/backend.js'

/** A caller of the API is not told why a database is away, but its operator is. Anything else is thrown as it is. */
export function explainOutage(thrown: unknown): never {
  if (!(thrown instanceof StoreUnavailable)) throw thrown
  return refuse('unavailable', `Cannot use the database: ${causeOf(thrown.cause)}.`, 'Check it, and try again.')
}
