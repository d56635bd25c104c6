import { expect, test } from 'vitest'
import { unwrap } from '../../src/core/refusal.js'
import { LATER, sdkAgent, userAt } from '../gateway/support.js'
import { testFleet, untilKnown } from '../support/fleet.js'
import {
  exchange,
  historyIn,
  mailFor,
  marker,
  observer,
  officialSender,
  REACH_SESSIONS,
  reply,
  saying,
  textOf,
} from './support.js'

async function setUp(agents, hostAgents = []) {
  const { hub, hosts } = await testFleet({
    hosts: ['north'],
    hub: { config: { agents, gateway: { delegates: ['user:alice'] }, ...REACH_SESSIONS } },
    host: { config: { agents: hostAgents } },
  })
  const session = await hosts[0].session('be-dev')
  await untilKnown(hub, session)
  await expect.poll(async () => (await session.get('/v1/peers')).agents.length).toBe(agents.length + hostAgents.length)
  const blackout = async (on) => unwrap(await hub.owner.post('/v1/blackout', { on }))
  return { hub, session, blackout, alice: await userAt(hub, 'alice', session.handle) }
}

test("a hub's gateway user reaches a session on a host", async () => {
  const { hub, session, alice } = await setUp([])
  const sending = (await officialSender(hub, session.handle, alice.token))('Which branch?')
  await reply(session, (await mailFor(session))[0], 'main')
  expect(await sending).toMatchObject({ artifacts: [{ parts: [{ text: 'main' }] }] })
})

test('so does a user whose name no token could have, unless it cannot be an address', async () => {
  const { session, alice } = await setUp([])
  const spaced = await alice.with({ 'signalbox-user': 'Ada Lovelace' }).try('hello')
  expect(spaced.error.message).toContain('cannot be an address')
  const sending = alice.with({ 'signalbox-user': 'idp|42' }).send('Which branch?')
  await reply(session, (await mailFor(session))[0], 'main')
  expect(textOf((await sending).artifacts[0])).toBe('main')
})

test("a host's session talks to its hub's agents, and fetches a long reply over the relay", async () => {
  const text = 'long '.repeat(1000)
  const { session } = await setUp([await observer(), ...(await saying([{ text }])).agents])
  const { sent, reply } = await exchange(session, 'c', marker('first'))
  expect(reply).toMatchObject({ kind: 'reply', contextId: sent.contextId })
  expect(historyIn((await exchange(session, 'c', marker('next'), { replyTo: reply.messageId })).reply)).toEqual([
    'first',
  ])

  const long = await exchange(session, 'echo', 'everything')
  await session.dm('echo', `fetch ${long.sent.messageId}`)
  expect((await mailFor(session, 2)).map(({ parts }) => parts[0].text).join('')).toBe(text)
})

test("the blackout stops calls to and from a host's sessions, and nothing on one box", async () => {
  const remote = await saying([{ text: 'from the hub' }])
  const { hub, session, alice, blackout } = await setUp(remote.agents, [await observer()])
  await blackout(true)

  const { status } = await alice.send('anyone there?')
  expect(status.state).toBe('TASK_STATE_FAILED')
  expect(textOf(status.message)).toContain('withheld by a blackout')
  await session.dm('echo', 'hello')
  expect(await session.inbox({ wait: 20 })).toMatchObject([{ notice: { state: 'withheld' } }])
  expect(remote.requests.filter(({ method }) => method === 'POST')).toEqual([])

  expect(historyIn((await exchange(session, 'c', marker('local'))).reply)).toEqual([])
  expect(textOf((await exchange(await hub.session('be-qa'), 'echo', 'hello')).reply)).toBe('from the hub')
})

test("a blackout that begins during a call withholds the agent's answer", async () => {
  const agent = await sdkAgent()
  const { hub, session, blackout } = await setUp([{ name: 'slow', url: agent.url }])
  await session.dm('slow', 'wait for me')
  await expect.poll(() => agent.waiting.size).toBe(1)
  await blackout(true)
  agent.release()
  const replies = async () => (await hub.owner.get('/v1/messages', { kind: 'reply' })).messages
  await expect.poll(replies).toMatchObject([{ delivery: { state: 'withheld' } }])

  await blackout(false)
  const { sent, reply } = await exchange(session, 'slow', 'again')
  expect(reply.referenceMessageId).toBe(sent.messageId)
})

test("a session's answer that the hub already holds is shown only after the blackout", async () => {
  const { hub, session, alice, blackout } = await setUp([])
  const { id } = await alice.send('Which branch?', {}, LATER)
  const { message } = await reply(session, (await mailFor(session))[0], 'the-answer')
  await expect.poll(async () => (await hub.owner.get(`/v1/messages/${message.messageId}`)).ok).toBe(true)
  await blackout(true)
  expect(JSON.stringify(await alice.result('GetTask', { id }))).not.toContain('the-answer')
  await blackout(false)
  expect(textOf((await alice.result('GetTask', { id })).artifacts[0])).toBe('the-answer')
})
