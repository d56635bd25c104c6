import { once } from 'node:events'
import { request } from 'node:http'
import { expect, test } from 'vitest'
import { testBox } from '../support/box.js'

function fetcher(box, token = box.owner.token) {
  return (path, init = {}) =>
    fetch(box.url + path, { ...init, headers: { authorization: `Bearer ${token}`, ...init.headers } })
}

test.for([
  ['not JSON', '{"text": sk-secret', 400, 'not valid JSON'],
  ['not UTF-8', Buffer.from([0x7b, 0x22, 0xff, 0x22, 0x3a, 0x31, 0x7d]), 400, 'UTF-8'],
  ['not an object', '[]', 400, 'not an object'],
  ['deeply nested', `{"text":${'['.repeat(50_000)}${']'.repeat(50_000)}}`, 400, '32 levels'],
  ['too large', JSON.stringify({ text: 'x'.repeat(300_000) }), 413, '262144 bytes'],
])('a body that is %s gets a refusal that names the cause', async ([, body, status, cause]) => {
  const response = await fetcher(await testBox())('/v1/note', { method: 'POST', body })
  const reply = await response.json()
  expect([response.status, reply]).toEqual([
    status,
    expect.objectContaining({ ok: false, message: expect.stringContaining(cause) }),
  ])
  expect(JSON.stringify(reply)).not.toContain('secret')
})

test('what the framework would answer by itself has the same shape, and counts in the breaker', async () => {
  const box = await testBox()
  const call = fetcher(box)
  expect(await (await call('/v1/messages/%zz')).json()).toMatchObject({ error: 'incomplete_input' })
  expect(await (await call('/v1/nothing')).json()).toMatchObject({ error: 'not_found' })
  expect((await fetch(`${box.url}/v1/nothing`)).status).toBe(401)
  const errors = []
  for (const type of ['no type at all', 'application/json', 'text/plain']) {
    errors.push(
      (await (await call('/v1/note', { method: 'POST', body: '{', headers: { 'content-type': type } })).json()).error,
    )
  }
  expect(errors).toEqual(['incomplete_input', 'incomplete_input', 'circuit_open'])
})

test('the event stream resumes from its last id without a gap', async () => {
  const box = await testBox()
  async function firstEvent(headers, meanwhile = async () => {}) {
    const response = await fetcher(box)('/v1/events', { headers })
    await meanwhile()
    let text = ''
    for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) {
      text += chunk
      const [, id, data] = /id: (\d+)\nevent: message\ndata: (.*)\n\n/.exec(text) ?? []
      if (id) return { id, text: JSON.parse(data).parts[0].text }
    }
  }
  await box.owner.post('/v1/note', { text: 'before' })
  const first = await firstEvent({}, () => box.owner.post('/v1/note', { text: 'one\n\nevent: forged' }))
  expect(first.text).toBe('one\n\nevent: forged')
  await box.owner.post('/v1/note', { text: 'two' })
  expect((await firstEvent({ 'last-event-id': first.id })).text).toBe('two')
})

test('the API describes itself from its schemas', async () => {
  const box = await testBox()
  const { paths } = await (await fetch(`${box.url}/openapi.json`)).json()
  expect(paths['/v1/sessions'].post.requestBody.content['application/json'].schema).toMatchObject({
    required: ['profile'],
    properties: { profile: { maxLength: 64 } },
  })
  expect(paths['/v1/hosts/{hostId}/messages'].get.parameters.map(({ name }) => name)).toEqual(
    expect.arrayContaining(['hostId', 'after', 'wait']),
  )
})

test('the metrics count calls by verb and outcome', async () => {
  const box = await testBox()
  await box.owner.post('/v1/note', {})
  await box.owner.post('/v1/blackout', { on: true })
  const text = await (await fetcher(box)('/metrics')).text()
  expect(text).toContain('signalbox_calls_total{verb="note",outcome="incomplete_input"} 1')
  expect(text).toContain('signalbox_blackout 1')
})

test('strangers are limited by address, and their refusals are recorded as a count', async () => {
  const box = await testBox({ config: { limits: { anonymousCallsPerMinute: 3 } } })
  const statuses = []
  for (let index = 0; index < 4; index++) statuses.push((await fetch(`${box.url}/v1/peers`)).status)
  expect(statuses).toEqual([401, 401, 401, 429])
  await box.services.pipeline.flushCounts()
  const refusals = (await box.records()).filter(({ outcome }) => outcome === 'unauthenticated')
  expect(refusals.reduce((sum, { detail }) => sum + detail.count, 0)).toBe(3)
})

test("a stranger's large body is refused before it has been sent", async () => {
  const box = await testBox()
  const headers = { 'content-type': 'application/json', 'content-length': 10_000_000 }
  const posting = request(`${box.url}/v1/hosts/any/messages`, { method: 'POST', headers }).on('error', () => {})
  posting.write('{')
  const [response] = await once(posting, 'response')
  posting.destroy()
  expect(response.statusCode).toBe(401)
})
