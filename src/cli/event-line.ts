import { fileList, nameWords } from '../bus/words.js'
import type { BoxEvent } from '../client/replies.js'
import type { Agent, Message } from '../core/message.js'
import { quoteJson } from '../core/quote.js'
import { messageLine, timeOf, words } from './lines.js'

/** The fields of the events that have words of their own. Each type has only some. */
interface Facts {
  readonly ts: number
  readonly state: string
  readonly messageId: string
  readonly agent: Agent | string
  readonly agents: readonly Agent[]
  readonly peer: string
  readonly files: readonly string[]
}

const handleOf = (agent: Agent | string): string => nameWords(typeof agent === 'string' ? agent : agent.handle)

function describe(type: string, { ts: _, ...facts }: Facts): string | undefined {
  const { state, agent, agents, peer, files, messageId } = facts
  switch (type) {
    case 'session':
      return `${handleOf(agent)} ${state === 'live' ? 'is here' : state === 'ended' ? 'has left' : `is ${state}`}`
    case 'delivery':
      return state === 'delivered' || state === 'answered' ? undefined : `${nameWords(messageId)} is now ${state}`
    case 'overlap':
      if (state === 'released') return `${handleOf(peer)} released ${fileList(files)}`
      return `${handleOf(agent)} was ${state === 'deny' ? 'stopped' : 'told'}: ${handleOf(peer)} works on ${fileList(files)}`
    case 'loop': {
      const pair = agents.map(handleOf)
      if (state === 'reset') return `The loop between ${pair.join(' and ')} was reset`
      return `A loop between ${pair.join(' and ')} was stopped. To let it go on: signalbox loops reset ${pair.join(' ')}`
    }
    default:
      return words(type, quoteJson(facts))
  }
}

/** One line for an event, or none for the routine ones. */
export function eventLine({ type, data }: BoxEvent): string | undefined {
  // The box gives each type of event one shape.
  if (type === 'message') return messageLine(data as unknown as Message)
  const facts = data as unknown as Facts
  const description = describe(type, facts)
  return description && words(timeOf(facts.ts), description)
}
