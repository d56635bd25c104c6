import { z } from 'zod'
import { addressSchema } from '../../core/identifiers.js'
import { DAY, MINUTE } from '../../core/limits.js'
import type { Party } from '../../core/policy.js'
import { denial, teamDenial } from '../../core/route.js'
import { parseSelector } from '../../core/selector.js'
import { VIEWERS } from '../../guard/caller.js'
import { READ_ONLY, verb } from '../../guard/verb.js'
import { policyInForce } from '../../ledger/policies.js'
import { agentOf, SELF, type Self } from '../address.js'
import { liveMembers, type Member, partyOf } from '../members.js'
import { recentOverlaps } from '../overview/overlaps.js'
import { trafficVolume } from '../overview/volume.js'

const reading = { allow: VIEWERS, unrecorded: READ_ONLY }
const LONGEST_CHART = 7 * DAY

export const listOverlaps = verb({
  ...reading,
  name: 'overview.overlaps',
  summary: 'List who overlaps with whom on which files, and how it was settled.',
  input: z.object({}),
  run: (_input, { store, config }) => recentOverlaps(store, config),
})

export const chartTraffic = verb({
  ...reading,
  name: 'overview.traffic',
  summary: 'Count the messages of the last minutes by kind, in 60 buckets.',
  input: z.object({
    minutes: z.coerce
      .number()
      .int()
      .min(1)
      .max(LONGEST_CHART / MINUTE)
      .default(60),
  }),
  run: async ({ minutes }, { store }) => ({ buckets: await trafficVolume(store, minutes) }),
})

/** A live member, with its user and host, or else whoever would have that name. */
function partyAt(address: string, members: readonly Member[], self: Self): Party {
  const live = members.find((member) => [agentOf(member, self).id, member.handle, member.profile].includes(address))
  if (live) return partyOf(live, self)
  const { prefix, pattern: name } = parseSelector(address)
  if (prefix === 'user' || prefix === 'person') return { type: 'person', name, user: name, host: self.name }
  if (prefix === 'agent') return { type: 'agent', name, host: self.name }
  return { type: 'session', name: address, host: prefix === 'host' ? name : undefined }
}

export const testPolicy = verb({
  ...reading,
  name: 'policy.test',
  summary: 'Ask the policy in force whether one party may reach another.',
  input: z.object({ from: addressSchema, to: addressSchema }),
  async run(ends, { store }) {
    const [policy, members, self] = [await policyInForce(store), await liveMembers(store), await SELF.read(store)]
    const known = members.map((member) => partyOf(member, self))
    const question = { from: partyAt(ends.from, members, self), to: partyAt(ends.to, members, self) }
    const team = ends.to.replace(/^team:/, '')
    const { verdict, rule } = policy.team(team)
      ? { verdict: 'deny' as const, rule: undefined }
      : policy.evaluate(question)
    const refusal = policy.team(team)
      ? teamDenial(policy, question.from, team, known)
      : verdict === 'deny'
        ? denial(policy, question, known)
        : undefined
    return { ...question, verdict, rule, refusal }
  },
})
