import { expect, test } from 'vitest'
import { testBox } from '../support/box.js'
import { COMMAND, callerAt, gatewayWith, LATER, sdkAgent, serve } from './support.js'

const LOOPBACK = { outbound: { allow: ['127.0.0.1'] } }
const hooked = (config) => ({ configuration: { ...LATER.configuration, taskPushNotificationConfig: config } })
const statesAt = ({ requests }) => requests.map(({ body }) => (body.task ?? body.statusUpdate ?? body).status?.state)

test.for(['streams', 'is polled', 'is a command'])(
  'the gateway posts the events of an agent that %s, in the caller’s ids',
  async (kind) => {
    const agent = await sdkAgent({ capabilities: { streaming: kind === 'streams' } })
    const { alice } = await gatewayWith(kind === 'is a command' ? { command: COMMAND } : { url: agent.url }, LOOPBACK)
    const receiver = await serve(() => ({}))
    const config = {
      url: receiver.url,
      token: 'mine',
      authentication: { scheme: 'Bearer', credentials: 'hook-secret' },
    }
    const { id } = await alice.send('wait', { contextId: 'label' }, hooked(config))
    await expect.poll(() => statesAt(receiver)).toContain('TASK_STATE_WORKING')
    await alice.send('release', { contextId: 'label' })
    await expect.poll(() => statesAt(receiver).at(-1)).toBe('TASK_STATE_COMPLETED')
    for (const { headers, body } of receiver.requests) {
      const [event] = Object.values<{ id?; taskId?; contextId }>(body)
      expect([event.id ?? event.taskId, event.contextId]).toEqual([id, 'label'])
      expect(headers).toMatchObject({
        authorization: 'Bearer hook-secret',
        'x-a2a-notification-token': 'mine',
        'content-type': 'application/a2a+json',
      })
    }
    expect(JSON.stringify(agent.calls)).not.toMatch(new RegExp(`hook-secret|${receiver.url}`))
  },
)

test('a 0.3 webhook gets whole tasks, through a pause and a continuation', async () => {
  const { alice } = await gatewayWith(undefined, LOOPBACK)
  const receiver = await serve(() => ({}))
  const { id } = await alice.send('ask')
  const legacy = alice.with({ 'a2a-version': '0.3' })
  await legacy.result('tasks/pushNotificationConfig/set', { taskId: id, pushNotificationConfig: { url: receiver.url } })
  expect((await legacy.result('tasks/pushNotificationConfig/get', { id })).pushNotificationConfig.url).toBe(
    receiver.url,
  )
  await expect.poll(() => statesAt(receiver)).toEqual(['input-required'])
  await alice.send('that one', { taskId: id })
  await expect
    .poll(() => receiver.requests.at(-1).body)
    .toMatchObject({ kind: 'task', id, status: { state: 'completed' } })
})

test('a private address is refused, inline and alone, unless the operator allows it', async () => {
  const { box, alice, agent } = await gatewayWith({ public: true })
  const receiver = await serve(() => ({}))
  const { id } = await alice.send('ask')
  const { port } = new URL(receiver.url)
  for (const url of [
    receiver.url,
    `http://localhost:${port}`,
    `http://[::ffff:127.0.0.1]:${port}`,
    `http://2130706433:${port}`,
    'file:///hook',
  ]) {
    expect((await alice.try('x', {}, hooked({ url }))).error.code).toBe(-32602)
    expect((await alice.rpc('CreateTaskPushNotificationConfig', { taskId: id, url })).error.code).toBe(-32602)
  }
  expect((await callerAt(box, 'echo').try('x', {}, hooked({ url: receiver.url }))).status).toBe(401)
  expect([agent.calls.length, receiver.requests.length]).toEqual([1, 0])
})

test('each post is guarded again, follows no redirect, is retried, and ends when its webhook is deleted', async () => {
  const { box, alice, agent } = await gatewayWith(undefined, LOOPBACK)
  const target = await serve(() => ({}))
  const redirecting = await serve((_, response) => void response.writeHead(307, { location: target.url }).end())
  const flaky = await serve((_, response) => (flaky.requests.length > 1 ? {} : void response.writeHead(503).end()))
  const deleted = await serve(() => ({}))
  const { id: taskId } = await alice.send('wait', {}, LATER)
  for (const [id, { url }] of Object.entries({ redirecting, deleted, flaky }))
    await alice.result('CreateTaskPushNotificationConfig', { taskId, id, url })
  await expect.poll(() => statesAt(flaky).length).toBeGreaterThan(1)
  await alice.result('DeleteTaskPushNotificationConfig', { taskId, id: 'deleted' })
  agent.release()
  await expect.poll(() => statesAt(flaky).at(-1)).toBe('TASK_STATE_COMPLETED')
  expect(statesAt(deleted)).not.toContain('TASK_STATE_COMPLETED')
  expect([redirecting.requests.length > 0, target.requests]).toEqual([true, []])

  await alice.send('wait', {}, hooked({ url: target.url }))
  await expect.poll(() => statesAt(target)).toContain('TASK_STATE_WORKING')
  await box.configure({ agents: [{ name: 'echo', url: agent.url }] })
  agent.release()
  const watched = box.services.store.db.selectFrom('gateway_tasks').select('id').where('watcher', 'is not', null)
  await expect.poll(() => watched.execute()).toEqual([])
  expect(statesAt(target)).not.toContain('TASK_STATE_COMPLETED')
})

test('a task that ends while the box is down is posted after the restart', async () => {
  const { box, alice, agent } = await gatewayWith(undefined, LOOPBACK)
  const receiver = await serve(() => ({}))
  await alice.send('wait', {}, hooked({ url: receiver.url }))
  await box.close()
  agent.release()
  await testBox({ home: box.home.dir })
  await expect.poll(() => statesAt(receiver).at(-1)).toBe('TASK_STATE_COMPLETED')
})
