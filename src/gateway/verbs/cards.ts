import { isConductEntry } from '../../conduct/declaration.js'
import { refuse } from '../../core/refusal.js'
import type { Call } from '../../guard/verb.js'
import type { Card } from '../a2a/card.js'
import type { ServedAgent } from '../agents.js'
import { admitForAgent, authorizeEarly, routeFor } from './admission.js'
import type { Handler, Invocation, Parts } from './invocation.js'

export const hasPublicCard = ({ config, conduct }: ServedAgent): boolean =>
  config?.public === true || conduct !== undefined

function withConduct({ conduct }: ServedAgent, card: Card): Card {
  if (!conduct) return card
  const others = card.capabilities.extensions?.filter((entry) => !isConductEntry(entry)) ?? []
  return { ...card, capabilities: { ...card.capabilities, extensions: [...others, conduct.extension] } }
}

export async function card(_: Parts, invocation: Invocation, call: Call): Promise<Card> {
  const { agent } = invocation
  if (!hasPublicCard(agent)) await authorizeEarly(invocation, call)
  return withConduct(agent, await agent.upstream.card())
}

export const extendedCard: Handler<'extendedCard'> = async (parts, invocation, call) => {
  const { agent, identity } = invocation
  if (call.caller.role === 'anonymous') refuse('unauthenticated', 'The extended card needs a token.', 'Sign in.')
  await admitForAgent(invocation, call)
  // No caller can name the empty context, so this hosted session holds no conversation.
  const session = parts.around.keys.session({ agent: agent.name, user_name: identity.user, context: '' })
  return withConduct(agent, await routeFor(parts, invocation, session).extendedCard())
}
