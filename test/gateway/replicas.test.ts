import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import pg from 'pg'
import { expect, onTestFinished, test } from 'vitest'
import { spawnBox } from '../support/box.js'
import { scratch } from '../support/files.js'
import { postgresDatabase } from '../support/postgres.js'
import { EXTENSION } from './sdk-agent.js'
import { all, COMMAND, callerAt, isAlive, LATER, message, sdkAgent, seenIn, serve, userAt } from './support.js'

/** Only the first replica has a file, so the second serves what it learns from the database. */
async function replicas(context, gateway = {}) {
  const database = await postgresDatabase(context)
  const upstream = await sdkAgent()
  const agents = [
    { name: 'echo', command: COMMAND },
    { name: 'shared', url: upstream.url },
  ]
  const config = { agents, gateway: { sessionsDir: scratch(), ...gateway }, outbound: { allow: ['127.0.0.1'] } }
  const first = await spawnBox({ config, args: ['--database', database] })
  const second = await spawnBox({ args: ['--database', database] })
  const one = await userAt(first, 'alice')
  return { first, second, database, upstream, one, two: one.at('echo', second) }
}

test('one replica owns a hosted session, and the other forwards every kind of call to it', async (context) => {
  const { first, second, one, two } = await replicas(context, { maxProcesses: 1 })
  const seen = await Promise.all(
    [one, two, one, two].map(async (user) => seenIn(await user.send('x', { contextId: 'same' }))),
  )
  const [{ pid, env }] = seen
  expect(readFileSync(join(env.SIGNALBOX_SESSION_DIR, 'starts'), 'utf8')).toBe(`${pid}\n`)
  const [far, farBox] = env.SIGNALBOX_URL === first.url ? [two, second] : [one, first]

  const response = await far
    .with({ 'a2a-extensions': EXTENSION })
    .post('SendMessage', { message: message('x', { contextId: 'same' }) })
  expect(response.headers.get('a2a-extensions')).toBe(EXTENSION)
  const events = await far.stream('wait', { contextId: 'same' })
  const { id } = (await events.next()).value.task
  const { headers } = (await events.next()).value.statusUpdate.status.message.parts[0].data
  for (const box of [first, second]) {
    const hop = await callerAt(box, 'shared', env.SIGNALBOX_TOKEN, {
      'signalbox-call': headers['signalbox-call'],
    }).send('x')
    expect(seenIn(hop).headers['signalbox-subject']).toBe(headers['signalbox-subject'])
  }
  const bob = (await userAt(first, 'bob')).at('echo', farBox)
  expect([(await bob.rpc('GetTask', { id })).error.code, (await bob.try('x')).status]).toEqual([-32001, 429])
  await far.result('CancelTask', { id })
  expect((await all(events)).at(-1).statusUpdate).toMatchObject({
    taskId: id,
    contextId: 'same',
    status: { state: 'TASK_STATE_CANCELED' },
  })

  await bob.send('room is made on the other replica')
  expect(isAlive(pid)).toBe(false)
  const unsigned = await fetch(`${first.url}/internal/hosted`, {
    method: 'POST',
    headers: { 'signalbox-forward': 'e30.00' },
  })
  expect(unsigned.status).toBe(401)
})

test('when a replica is killed, the other takes over its sessions and its webhooks', async (context) => {
  const { first, upstream, one, two } = await replicas(context, { leaseSeconds: 5 })
  const receiver = await serve(() => ({}))
  const before = seenIn(await one.send('before', { contextId: 'same' }))
  await one
    .at('shared')
    .send('wait', {}, { configuration: { ...LATER.configuration, taskPushNotificationConfig: { url: receiver.url } } })
  await first.kill()
  upstream.release()
  await expect.poll(async () => (await two.try('after', { contextId: 'same' })).result).toBeDefined()
  expect(isAlive(before.pid)).toBe(false)
  const after = seenIn(await two.send('x', { contextId: 'same' }))
  expect(after).toMatchObject({
    history: ['before', 'after'],
    env: { SIGNALBOX_SESSION_DIR: before.env.SIGNALBOX_SESSION_DIR },
  })
  await expect.poll(() => receiver.requests.at(-1)?.body.task?.status.state).toBe('TASK_STATE_COMPLETED')
})

test('a replica that cannot renew its lease kills its processes, and starts them again once it can', async (context) => {
  const { database, one } = await replicas(context, { leaseSeconds: 5 })
  const { pid } = seenIn(await one.send('before', { contextId: 'same' }))
  const client = new pg.Client(database)
  await client.connect()
  onTestFinished(() => client.end())
  await client.query('begin; lock table gateway_replicas')
  await expect.poll(() => isAlive(pid)).toBe(false)
  await client.query('commit')
  await expect.poll(async () => (await one.try('after', { contextId: 'same' })).result).toBeDefined()
})
