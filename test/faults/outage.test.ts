import { setTimeout as sleep } from 'node:timers/promises'
import { expect, onTestFinished, test } from 'vitest'
import { spawnBox } from '../support/box.js'
import { postgresPrograms, startCluster } from '../support/cluster.js'
import { join, untilKnown } from '../support/fleet.js'
import { verifyLedger } from '../support/ledger-check.js'
import { allMessages } from '../support/pages.js'
import { createDatabase } from '../support/postgres.js'
import { tcpProxy } from '../support/proxy.js'

const config = { limits: { sendsPerMinute: 1e6, inbox: 1e6 }, loops: { budget: 1e6 } }
const PATIENT = { timeout: 90_000, interval: 100 }

test('three hosts and two replicas come through a blackout and the death of a replica, a host and the database', {
  timeout: 400_000,
}, async (context) => {
  context.skip(!postgresPrograms(), 'PostgreSQL is not installed')
  // A cluster of its own, since it is going to crash.
  const cluster = await startCluster()
  onTestFinished(cluster.remove)
  const args = ['--database', await createDatabase(cluster.url)]
  const replicas = await Promise.all([spawnBox({ args, config }), spawnBox({ args, config })])
  const balancer = await tcpProxy(...replicas.map(({ port }) => port))
  const hosts = await Promise.all(
    ['a', 'b', 'c'].map(async (name) => join(replicas[0], await spawnBox({ config }), name, balancer.url)),
  )
  const agents = await Promise.all(hosts.map((host) => host.session('dev')))
  await Promise.all(hosts.map((host) => untilKnown(host, ...agents)))

  // An overlap across hosts, settled.
  const [ada, bob] = agents
  for (const agent of [ada, bob])
    await agent.post('/v1/messages', { kind: 'broadcast', work: { repo: 'shop', files: [] } })
  await ada.post('/v1/announce', { files: ['cart.ts'] })
  await expect
    .poll(async () => (await bob.get('/v1/peers')).peers.flatMap(({ work }) => work.files))
    .toEqual(['cart.ts'])
  const { warning } = await bob.post('/v1/announce', { files: ['cart.ts'] })
  await bob.post('/v1/ack', { messageId: /Id to ack: (\S+)/.exec(warning)[1], decision: 'wait' })
  expect(await ada.inbox({ wait: 30 })).toMatchObject([{ kind: 'ack', agent: { id: bob.id } }])
  await ada.post('/v1/announce', { release: ['cart.ts'] })
  expect(await bob.inbox({ wait: 30 })).toMatchObject([{ notice: { code: 'released' } }])

  // Each agent writes to the next throughout, and retries with the same id while its own box is away.
  let sending = true
  onTestFinished(() => {
    sending = false
  })
  const accepted = agents.map(() => [])
  const load = agents.map(async (agent, index) => {
    while (sending && accepted[index].length < 5000) {
      const id = `${index}-${accepted[index].length}`
      if ((await agent.dm(agents[(index + 1) % 3], id, { id })).ok) accepted[index].push(id)
      await sleep(40)
    }
  })
  const someMore = async () => {
    const targets = accepted.map(({ length }) => length + 15)
    await expect.poll(() => accepted.every(({ length }, index) => length >= targets[index]), PATIENT).toBe(true)
  }
  const restart = (box, more = {}) => spawnBox({ home: box.home.dir, port: box.port, ...more })

  await someMore()
  await replicas[0].owner.post('/v1/blackout', { on: true })
  await someMore()
  await replicas[1].owner.post('/v1/blackout', { on: false })
  await someMore()
  await replicas[0].kill()
  await someMore()
  replicas[0] = await restart(replicas[0], { args })
  await hosts[1].kill()
  hosts[1] = await restart(hosts[1])
  await someMore()
  await cluster.crash()
  const meanwhile = await fetch(`${replicas[1].url}/v1/note`, {
    method: 'POST',
    headers: { authorization: `Bearer ${replicas[1].owner.token}` },
    body: '{"text":"anyone?"}',
  })
  expect([meanwhile.status, (await fetch(`${replicas[1].url}/readyz`)).status]).toEqual([503, 503])
  await someMore()
  await cluster.start()
  await someMore()
  sending = false
  await Promise.all(load)

  for (const [index, sender] of agents.entries()) {
    const outcome = async () => {
      const inbox = await allMessages(agents[(index + 1) % 3], '/v1/inbox')
      const told = (await allMessages(sender, '/v1/inbox')).filter(({ notice }) => notice?.state === 'withheld')
      return {
        arrived: inbox.filter(({ kind }) => kind === 'message').map(({ messageId }) => messageId),
        withheld: told.map(({ notice }) => notice.messageId),
      }
    }
    await expect
      .poll(async () => Object.values(await outcome()).flat().length, PATIENT)
      .toBeGreaterThanOrEqual(accepted[index].length)
    const { arrived, withheld } = await outcome()
    expect(withheld.length).toBeGreaterThan(0)
    expect(arrived).toEqual(accepted[index].filter((id) => !withheld.includes(id)))
  }
  for (const box of [...replicas, ...hosts]) await verifyLedger(box)
})
