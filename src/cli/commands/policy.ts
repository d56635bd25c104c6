import type { Command } from 'commander'
import { readConfigText } from '../../box/config-file.js'
import type { Peer, Peers } from '../../client/replies.js'
import { targetOf } from '../../client/target.js'
import { call } from '../../client/transport.js'
import { parseConfig } from '../../core/config/parse.js'
import type { PolicyDocument } from '../../core/config/policy.js'
import { homeAt } from '../../core/home.js'
import { compilePolicy, type Party, type Policy } from '../../core/policy.js'
import { unwrap } from '../../core/refusal.js'
import { denial, partyName, teamDenial } from '../../core/route.js'
import { parseSelector } from '../../core/selector.js'
import { readText } from '../files.js'
import { print, table } from '../output.js'

interface Options {
  readonly config?: string
  readonly fromUser?: string
  readonly fromHost?: string
  readonly toUser?: string
  readonly toHost?: string
  readonly explicit?: boolean
}

/** A policy, where it came from, and the sessions that are live under it. */
interface Scene {
  readonly policy: Policy
  readonly source: string
  readonly peers: readonly Peer[]
  /** The box's name, which is the host of any party that is not known to be elsewhere. */
  readonly host?: string
}

const compile = ({ teams, policy }: PolicyDocument): Policy => compilePolicy({ teams, policy })

async function fromFile(named?: string): Promise<Scene> {
  const path = named ?? homeAt().config
  const text = named ? await readText(path) : await readConfigText(path)
  const source = text === undefined ? `the defaults, as there is no ${path}` : path
  return { policy: compile(parseConfig(text ?? '', path)), source, peers: [] }
}

/** The policy in force, or with no local box running the one that it would start with. */
async function fromBox(): Promise<Scene> {
  const target = targetOf()
  const reply = await call<PolicyDocument>(target, { path: '/v1/policy' })
  if (!reply.ok && 'socketPath' in target) return fromFile()
  const policy = compile(unwrap(reply))
  const { peers } = unwrap(await call<Peers>(target, { path: '/v1/peers' }))
  const { hostName } = unwrap(await call<{ hostName: string }>(target, { path: '/v1/status' }))
  return { policy, source: 'the running box', peers, host: hostName }
}

function partyOfPeer({ agent, user, host }: Peer): Party {
  return { type: 'session', name: agent.profile, user, host }
}

function partyNamed(address: string, { peers, host }: Scene, given: Pick<Party, 'user' | 'host'>): Party {
  const { prefix, pattern: name } = parseSelector(address)
  const live = peers.find(({ agent }) => [agent.id, agent.handle, agent.profile].includes(address))
  let party: Party = live ? partyOfPeer(live) : { type: 'session', name: address }
  if (prefix === 'user' || prefix === 'person') party = { type: 'person', name, user: name }
  if (prefix === 'agent') party = { type: 'agent', name }
  if (prefix === 'host') party = { ...party, host: name }
  return { ...party, user: given.user ?? party.user, host: given.host ?? party.host ?? host }
}

function partyLine(party: Party, policy: Policy): string {
  const teams = Object.keys(policy.document.teams).filter((team) => policy.inTeam(team, party))
  return [
    `${partyName(party)} (${party.type})`,
    party.type !== 'person' && (party.user ? `for user ${party.user}` : 'for no known user'),
    party.host ? `on host ${party.host}` : 'on no known host',
    teams.length > 0 && `in ${teams.map((team) => `team:${team}`).join(' ')}`,
  ]
    .filter(Boolean)
    .join(', ')
}

function explain(command: Command, scene: Scene, ends: [string, string], options: Options): void {
  const { policy, source, peers } = scene
  const from = partyNamed(ends[0], scene, { user: options.fromUser, host: options.fromHost })
  const to = partyNamed(ends[1], scene, { user: options.toUser, host: options.toHost })
  const known = peers.map(partyOfPeer)
  const team = ends[1].replace(/^team:/, '')
  if (policy.team(team)) {
    const refused = teamDenial(policy, from, team, known)
    print(command, { ...refused, verdict: 'deny' }, `deny: ${refused.message} ${refused.remediate}`)
    return
  }
  const input = { from, to, explicit: options.explicit }
  const { verdict, rule } = policy.evaluate(input)
  const matched = rule === undefined ? undefined : policy.document.policy.rules[rule]
  const refused = verdict === 'deny' ? denial(policy, input, known) : undefined
  const fallback = options.explicit ? 'this call needs one' : `the default is ${verdict}`
  const rows = [
    ['Verdict', verdict],
    [
      'Because',
      rule === undefined ? `no rule matches, and ${fallback}` : `rule ${rule + 1}: ${JSON.stringify(matched)}`,
    ],
    ...(refused ? [['Instead', refused.remediate]] : []),
    ['From', partyLine(from, policy)],
    ['To', partyLine(to, policy)],
    ['Policy', `${policy.digest.slice(0, 12)}, from ${source}`],
  ]
  print(command, { ...refused, verdict, rule, matched, from, to, digest: policy.digest, source }, table(rows))
}

async function check(
  from: string | undefined,
  to: string | undefined,
  options: Options,
  command: Command,
): Promise<void> {
  if (from === undefined) {
    const { policy, source } = await fromFile(options.config)
    const rules = policy.document.policy.rules.length
    return print(
      command,
      { source, digest: policy.digest, rules },
      `Valid, with ${rules} ${rules === 1 ? 'rule' : 'rules'}: ${source}`,
    )
  }
  if (to === undefined) command.error("error: missing required argument 'to'")
  if (from.startsWith('team:')) command.error('error: a team sends nothing, so name one of its members')
  explain(command, await (options.config ? fromFile(options.config) : fromBox()), [from, to], options)
}

export function register(program: Command): void {
  program
    .command('policy')
    .description('work with the access policy')
    .command('check')
    .description('explain whether one party may reach another; with neither, check signalbox.yaml')
    .argument('[from]', 'a profile, a live handle, agent:NAME or user:NAME')
    .argument('[to]', 'the same, or a team')
    .option('--config <file>', 'use this file, not the policy in force')
    .option('--from-user <name>', 'the user that the sender acts for')
    .option('--from-host <name>', "the sender's host")
    .option('--to-user <name>', 'the user that the recipient acts for')
    .option('--to-host <name>', "the recipient's host")
    .option('--explicit', 'as for a call that only a rule can allow, never the default')
    .action(check)
}
