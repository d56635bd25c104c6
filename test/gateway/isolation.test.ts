import { Pool } from 'undici'
import { expect, test } from 'vitest'
import { testBox } from '../support/box.js'
import { DIALECTS, databaseFor } from '../support/postgres.js'
import { COMMAND, callerAt, gatewayWith, LATER, message, rpcResult, scripted, seenIn, taskFor } from './support.js'

const KINDS = { url: undefined, command: { command: COMMAND } }

test.for(['url', 'command'])('two users of a %s agent who choose one context never meet', async (kind) => {
  const { alice, bob } = await gatewayWith(KINDS[kind])
  const [first, other] = await Promise.all([
    alice.send('a1', { contextId: 'same' }),
    bob.send('b1', { contextId: 'same' }),
  ])
  expect([first.contextId, other.contextId]).toEqual(['same', 'same'])
  expect(seenIn(await alice.send('a2', { contextId: 'same' })).history).toEqual(['a1'])
  expect(seenIn(await bob.send('b2', { contextId: 'same' })).history).toEqual(['b1'])
  expect(seenIn(await alice.send('a3', { contextId: 'other' })).history).toEqual([])

  const { contextId, headers } = seenIn(first)
  expect(new Set(['same', contextId, headers['signalbox-session']]).size).toBe(3)
  for (const learnt of [contextId, headers['signalbox-session']]) {
    expect(seenIn(await bob.send('b3', { contextId: learnt })).history).toEqual([])
  }
})

test('a call with no context gets a new one, which it can then continue', async () => {
  const { alice } = await gatewayWith()
  const [one, two] = [await alice.send('one'), await alice.send('two')]
  expect(seenIn(two).history).toEqual([])
  expect(seenIn(await alice.send('again', { contextId: one.contextId })).history).toEqual(['one'])
})

/** Every way to name a task, on every wire. */
function attemptsOn(user, id) {
  const legacy = user.with({ 'a2a-version': '0.3' })
  const old = (more) => ({ message: { messageId: 'm', role: 'user', parts: [{ kind: 'text', text: 'x' }], ...more } })
  const url = 'http://127.0.0.1:1/'
  const named = [
    { taskId: id },
    { task_id: id },
    { taskId: null, task_id: id },
    { taskId: id, contextId: 'any' },
    { referenceTaskIds: [id] },
    { reference_task_ids: [id] },
  ]
  const escaped = [...id].map((letter) => `%${letter.charCodeAt(0).toString(16)}`).join('')
  return [
    ...['GetTask', 'CancelTask', 'SubscribeToTask'].map((method) => user.rpc(method, { id, tenant: 'alice' })),
    ...['Create', 'Get', 'Delete'].flatMap((verb) =>
      ['taskId', 'task_id'].map((key) => user.rpc(`${verb}TaskPushNotificationConfig`, { [key]: id, id: 'hook', url })),
    ),
    user.rpc('ListTaskPushNotificationConfigs', { taskId: id }),
    ...named.flatMap((more) => [
      user.try('x', more),
      user.rpc('SendStreamingMessage', { message: message('x', more) }),
      user.rest('POST', '/message:send', { message: message('x', more) }),
      legacy.rpc('message/send', old(more)),
      legacy.rpc('message/stream', old(more)),
    ]),
    ...['get', 'cancel', 'resubscribe'].map((method) => legacy.rpc(`tasks/${method}`, { id })),
    ...['get', 'list', 'delete'].map((method) => legacy.rpc(`tasks/pushNotificationConfig/${method}`, { id })),
    legacy.rpc('tasks/pushNotificationConfig/set', { taskId: id, pushNotificationConfig: { url } }),
    ...[`/tasks/${id}`, `/tasks/${escaped}`, `/alice/tasks/${id}`].flatMap((path) => [
      user.rest('GET', path),
      user.rest('POST', `${path}:cancel`),
      user.rest('GET', `${path}:subscribe`),
      user.rest('POST', `${path}:subscribe`),
      user.rest('GET', `${path}/pushNotificationConfigs`),
      user.rest('POST', `${path}/pushNotificationConfigs`, { url }),
      user.rest('GET', `${path}/pushNotificationConfigs/hook`),
      user.rest('DELETE', `${path}/pushNotificationConfigs/hook`),
    ]),
  ]
}

test.for(['url', 'command'])(
  "at a %s agent, another user's task is a missing one to every method and spelling",
  async (kind) => {
    const { alice, bob, agent } = await gatewayWith(KINDS[kind], { outbound: { allow: ['127.0.0.1'] } })
    const task = await alice.send('ask', { contextId: 'same' })
    const dialled = agent?.calls.length
    const foreign = await Promise.all(attemptsOn(bob, task.id))
    expect(foreign).toEqual(await Promise.all(attemptsOn(bob, 'no-such-task')))
    expect(new Set(foreign.map(({ error }) => error.message))).toEqual(new Set(['Task not found.']))
    expect(await bob.result('ListTasks', { contextId: 'same' })).toMatchObject({ tasks: [], totalSize: 0 })
    expect(agent?.calls.length).toBe(dialled)
    expect(await alice.result('GetTask', { id: task.id })).toEqual(task)
  },
)

test('an id that is checked is the id that is sent', async () => {
  const { alice, bob, agent } = await gatewayWith()
  const [hers, his] = [await alice.send('wait', {}, LATER), await bob.send('wait', {}, LATER)]
  const smuggled = [
    { taskId: his.id, task_id: hers.id },
    { taskId: [hers.id] },
    { contextId: 'x', context_id: 'y' },
    { taskId: his.id, contextId: 'not-its-own' },
  ]
  for (const more of smuggled) expect((await bob.try('x', more)).error.code).toBe(-32602)
  await bob.rest('POST', `/tasks/${his.id}:cancel`, { id: hers.id })
  expect(JSON.stringify(agent.calls.slice(1))).not.toContain(hers.id)
})

test('the user comes from the credential, whatever the body and the headers claim', async () => {
  const { alice, bob, agent } = await gatewayWith()
  const hers = seenIn(await alice.send('secret', { contextId: 'same' })).headers
  const claims = { user: 'alice', userId: 'alice', tenant: 'alice' }
  const forged = bob.with({
    'signalbox-subject': hers['signalbox-subject'],
    'signalbox-session': hers['signalbox-session'],
    cookie: 'a=b',
  })
  const seen = seenIn(
    await forged.send('x', { contextId: 'same', metadata: claims, ...claims }, { metadata: claims, ...claims }),
  )
  expect(seen.history).toEqual([])
  expect(seen.headers['signalbox-subject']).not.toBe(hers['signalbox-subject'])
  expect(agent.calls.at(-1).body.params).not.toHaveProperty('tenant')
  expect(JSON.stringify(agent.calls)).not.toMatch(new RegExp(`${bob.token}|cookie|authorization`))
})

test.for(DIALECTS)('ownership and routing survive a restart, on %s', async (dialect, context) => {
  const database = await databaseFor(dialect, context)
  const { box, alice, bob } = await gatewayWith(undefined, {}, { database })
  const { id } = await alice.send('before', { contextId: 'same' })
  await box.close()
  const again = await testBox({ home: box.home.dir, database })
  expect(await alice.at('echo', again).result('GetTask', { id })).toMatchObject({ contextId: 'same' })
  expect((await bob.at('echo', again).rpc('GetTask', { id })).error.code).toBe(-32001)
  expect(seenIn(await alice.at('echo', again).send('after', { contextId: 'same' })).history).toEqual(['before'])
  const page = await alice.at('echo', again).result('ListTasks', { pageSize: 1 })
  expect(await alice.at('echo', again).result('ListTasks', { pageToken: page.nextPageToken })).toMatchObject({
    tasks: [{ id }],
    totalSize: 2,
  })
})

test("an agent that gives one user's task id to another shows the first nothing, and cancels nothing", async () => {
  let task
  const upstream = await scripted((request) => {
    if (request.body.method !== 'SendMessage') return rpcResult(task)
    task = taskFor(request, 'WORKING', 'task-1')
    return rpcResult({ task })
  })
  const { alice, bob } = await gatewayWith({ url: upstream.url })
  await alice.send('x')
  await bob.send('x')
  expect((await alice.rpc('GetTask', { id: 'task-1' })).error.code).toBe(-32001)
  task = { ...task, contextId: 'of someone who called the agent directly' }
  for (const method of ['GetTask', 'CancelTask'])
    expect((await bob.rpc(method, { id: 'task-1' })).error.code).toBe(-32001)
  expect(upstream.requests.map(({ body }) => body?.method)).not.toContain('CancelTask')
})

test("an agent that answers a repeated message id with the first user's task has its answer withheld", async () => {
  let first
  const upstream = await scripted((request) => {
    first ??= { ...taskFor(request), metadata: { secret: 'of alice' } }
    return rpcResult({ task: first })
  })
  const { alice, bob } = await gatewayWith({ url: upstream.url })
  await alice.send('x', { messageId: 'same' })
  const answer = await bob.try('x', { messageId: 'same' })
  expect(answer.error.code).toBe(-32006)
  expect(JSON.stringify(answer)).not.toContain('of alice')
})

test('each anonymous call is a stranger, even in a context that another was given', async () => {
  const { box, alice } = await gatewayWith({ public: true })
  const [stranger, namesake] = [callerAt(box, 'echo'), callerAt(box, 'echo', (await box.user('anonymous')).token)]
  await alice.send('hers', { contextId: 'same' })
  const [named, unnamed] = [await stranger.send('one', { contextId: 'same' }), await stranger.send('two')]
  expect(named.contextId).toBe('same')
  for (const user of [stranger, namesake]) {
    for (const contextId of ['same', unnamed.contextId])
      expect(seenIn(await user.send('x', { contextId })).history).toEqual([])
    expect((await user.rpc('GetTask', { id: named.id })).error.code).toBe(-32001)
  }
  expect((await stranger.result('ListTasks')).tasks).toEqual([])
  expect((await stranger.rpc('GetExtendedAgentCard')).status).toBe(401)
  expect((await callerAt(box, 'echo', 'wrong').try('x')).status).toBe(401)
})

/** Gives the number of calls whose history was not exactly that user's earlier calls in that context. */
async function leaksIn(url, path, tokens, callsEach) {
  const pool = new Pool(url)
  let leaks = 0
  const converse = async (token, user) => {
    const own = [[], [], [], [], []]
    for (let call = 0; call < callsEach; call++) {
      const context = (user + call * 3) % own.length
      const params = { message: message(`${user}:${call}`, { contextId: `context-${context}`, messageId: `m${call}` }) }
      const headers = { authorization: `Bearer ${token}`, 'a2a-version': '1.0', 'content-type': 'application/json' }
      const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'SendMessage', params })
      const { result }: { result? } = await (await pool.request({ path, method: 'POST', headers, body })).body.json()
      if (result.task.contextId !== `context-${context}` || result.task.metadata.history !== own[context].join())
        leaks++
      own[context].push(`${user}:${call}`)
    }
  }
  await Promise.all(tokens.map(converse))
  await pool.close()
  return leaks
}

test('10,000 interleaved calls by 50 users on colliding context ids leak nothing', { timeout: 180_000 }, async () => {
  const histories = new Map()
  const upstream = await scripted((request) => {
    const { contextId, parts } = request.body.params.message
    const history = histories.get(contextId) ?? []
    histories.set(contextId, [...history, parts[0].text])
    return rpcResult({ task: { ...taskFor(request), metadata: { history: history.join() } } })
  })
  const { box } = await gatewayWith({ url: upstream.url })
  const users = await Promise.all(Array.from({ length: 50 }, (_, index) => box.user(`user${index}`)))
  const tokens = users.map(({ token }) => token)
  expect(await leaksIn(box.url, '/agents/echo/a2a', tokens, 200)).toBe(0)
  expect(histories.size).toBe(50 * 5)
  // The same callers do leak with no gateway between, so the check can fail.
  expect(await leaksIn(upstream.url, '/', tokens, 5)).toBeGreaterThan(0)
})
