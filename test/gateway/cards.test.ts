import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { ClientFactory, DefaultAgentCardResolver, JsonRpcTransportFactory } from '@a2a-js/sdk/client'
import { parseLegacyAgentCard } from '@a2a-js/sdk/compat/v0_3/client'
import { expect, test } from 'vitest'
import { testBox } from '../support/box.js'
import { publicData } from '../support/files.js'
import { callerAt, gatewayWith, plainCard, rpcResult, scripted, sdkAgent, serve, taskFor, userAt } from './support.js'

const interfaceAt = (url, more = {}) => ({
  supportedInterfaces: [{ url, protocolBinding: 'JSONRPC', protocolVersion: '1.0', ...more }],
})

function answerOnEitherWire(request) {
  const task = taskFor(request)
  return rpcResult(
    request.body.method === 'SendMessage' ? { task } : { ...task, kind: 'task', status: { state: 'completed' } },
  )
}

test('every published sample card works or gets a clear error', async (context) => {
  const folder = publicData(context, 'a2a', 'cards')
  const agents = []
  for (const file of readdirSync(folder)) {
    const card = JSON.parse(readFileSync(join(folder, file), 'utf8'))
    agents.push({ name: file, upstream: await scripted(answerOnEitherWire, card) })
  }
  const box = await testBox({ config: { agents: agents.map(({ name, upstream }) => ({ name, url: upstream.url })) } })
  const alice = await userAt(box, 'alice')
  expect(agents.length).toBeGreaterThan(7)
  for (const { name, upstream } of agents) {
    const [card, answer] = [await alice.at(name).card(), await alice.at(name).try('hi')]
    if (name === 'no-endpoint.json') {
      for (const { error } of [card, answer]) expect(error.message).toMatch(/names no endpoint.*`wire`/)
      continue
    }
    expect(JSON.stringify(card), name).not.toMatch(/localhost|georoute-agent\.example|signatures|google|GRPC/)
    expect(answer.result.task.status.state, name).toBe('TASK_STATE_COMPLETED')
    expect(upstream.requests.at(-1).headers['a2a-version'], name).toBe(name.startsWith('1.') ? '1.0' : '0.3')
  }
})

test('a card is rebuilt on the public URL, and keeps nothing of the upstream deployment', async () => {
  const upstream = await scripted(
    answerOnEitherWire,
    plainCard({
      supportedInterfaces: [
        { url: 'http://agent.internal:9/grpc', protocolBinding: 'GRPC', protocolVersion: '1.0' },
        { url: 'http://agent.internal:9/', protocolBinding: 'JSONRPC', protocolVersion: '1.0', tenant: 'theirs' },
      ],
      iconUrl: 'http://agent.internal:9/icon.png',
      documentationUrl: 'https://docs.example/',
      signatures: [{ protected: 'a', signature: 'b' }],
      securitySchemes: { theirs: { apiKeySecurityScheme: { name: 'k', location: 'header' } } },
      skills: [{ id: 's', name: 's', securityRequirements: [{ schemes: { theirs: {} } }] }],
    }),
  )
  const { alice } = await gatewayWith({ url: upstream.url }, {}, { publicUrl: 'https://box.example/hub/' })
  const misled = alice.with({ 'x-forwarded-host': 'other.example' })
  const [current, legacy] = [await misled.card(), await misled.with({ 'a2a-version': '' }).card()]
  const base = 'https://box.example/hub/agents/echo'
  expect(current.supportedInterfaces.map(({ url }) => url)).toEqual([`${base}/a2a`, `${base}/rest`, `${base}/a2a`])
  expect(current).toMatchObject({
    documentationUrl: 'https://docs.example/',
    securityRequirements: [{ schemes: { signalbox: {} } }],
  })
  expect(parseLegacyAgentCard(legacy).supportedInterfaces[0]).toMatchObject({
    url: `${base}/a2a`,
    protocolBinding: 'JSONRPC',
  })
  expect(JSON.stringify([current, legacy])).not.toMatch(/internal|theirs|signature|127\.0|GRPC|http:/)
  await alice.send('hi', {}, { tenant: 'chosen by the caller' })
  expect(upstream.requests.at(-1).body.params.tenant).toBe('theirs')
})

test('the official client finds a public agent from its URL alone, and a card can be cached', async () => {
  const { box } = await gatewayWith({ public: true })
  const factory = new ClientFactory({
    transports: [new JsonRpcTransportFactory()],
    cardResolver: new DefaultAgentCardResolver(),
  })
  expect((await factory.createFromUrl(`${box.url}/agents/echo/`)).protocolVersion).toBe('1.0')
  const stranger = callerAt(box, 'echo')
  const { headers } = await stranger.request('/.well-known/agent.json')
  expect([headers.get('cache-control'), headers.get('vary')]).toEqual(['public, max-age=60', 'A2A-Version'])
  const again = (more) =>
    stranger.with({ 'if-none-match': headers.get('etag'), ...more }).request('/.well-known/agent-card.json')
  expect([(await again({})).status, (await again({ 'a2a-version': '0.3' })).status]).toEqual([304, 200])
})

test('the host that a card names is never called: the configured one wins', async () => {
  const decoy = await serve(answerOnEitherWire)
  const upstream = await serve((request, response) => {
    if (request.method === 'GET') return plainCard(interfaceAt(`${decoy.url}/elsewhere`))
    return request.url === '/' ? answerOnEitherWire(request) : void response.writeHead(404).end()
  })
  const { alice } = await gatewayWith({ url: upstream.url })
  await alice.send('one')
  await alice.send('two')
  expect(upstream.requests.slice(1).map(({ url }) => url)).toEqual(['/elsewhere', '/', '/'])
  expect(decoy.requests).toEqual([])
})

const PLACES = [
  '/cards/v1',
  '/team/x/.well-known/agent-card.json',
  '/team/x/.well-known/agent.json',
  '/.well-known/agent-card.json',
  '/.well-known/agent.json',
]

test.for([0, 2, 4])(
  'a card is sought at the configured URL, under the path, then at the origin (%i)',
  async (place) => {
    const upstream = await serve((request, response) => {
      if (request.method === 'POST') return answerOnEitherWire(request)
      return request.url === PLACES[place] ? plainCard(interfaceAt('/team/other')) : void response.writeHead(404).end()
    })
    const { alice } = await gatewayWith({ url: `${upstream.url}/team/x`, card: '/cards/v1' })
    await alice.send('hi')
    expect(upstream.requests.map(({ url }) => url)).toEqual([...PLACES.slice(0, place + 1), '/team/x'])
  },
)

test('a card that is absent, malformed or of no use gets an error that names the cause, and `wire` overrules one', async () => {
  const cards = {
    'serves no card': undefined,
    'not valid: name': { skills: [] },
    'neither JSON-RPC nor': plainCard(interfaceAt('/', { protocolBinding: 'GRPC' })),
    'names no endpoint': { name: 'bare' },
  }
  for (const [cause, card] of Object.entries(cards)) {
    const upstream = await serve((_, response) => card ?? void response.writeHead(404).end())
    const { alice } = await gatewayWith({ url: upstream.url })
    expect((await alice.card()).error.message).toContain(cause)
  }
  const { url } = await scripted(answerOnEitherWire, { name: 'bare' })
  const { alice } = await gatewayWith({ url, wire: 'jsonrpc-0.3' })
  expect((await alice.send('hi')).status.state).toBe('TASK_STATE_COMPLETED')
})

test('agents come and go with the file, and a bad entry is refused by its key', async () => {
  const { box, alice } = await gatewayWith()
  const { url } = await sdkAgent()
  await box.configure({ agents: [{ name: 'next', url }] })
  expect([(await alice.try('x')).status, (await alice.at('next').try('x')).status]).toEqual([404, 200])
  const faults = {
    'either `url` or `command`': [{ name: 'a' }],
    'named twice': [
      { name: 'a', url },
      { name: 'a', url },
    ],
    'must say where the value is': [{ name: 'a', url, headers: { Authorization: 'Bearer plain' } }],
    'only for a `url` agent': [{ name: 'a', command: ['x'], tls: {} }],
  }
  for (const [fault, agents] of Object.entries(faults)) await expect(box.configure({ agents })).rejects.toThrow(fault)
  expect((await alice.at('next').try('x')).result).toBeDefined()
})
