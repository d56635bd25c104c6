import { unwrap } from '../../src/core/refusal.js'

/** Follows a route's cursor from the start to the end. */
export async function allMessages(caller, path, query = {}) {
  const messages = []
  for (let after = '0'; ; ) {
    const page = unwrap(await caller.get(path, { ...query, after }))
    if (page.messages.length === 0) return messages
    messages.push(...page.messages)
    after = page.cursor
  }
}
