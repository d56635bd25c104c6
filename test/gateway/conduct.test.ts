import { expect, test } from 'vitest'
import { CONDUCT_URI } from '../../src/conduct/protocol.js'
import { testBox } from '../support/box.js'
import { all, callerAt, gatewayWith, message, plainCard, rpcResult, scripted, taskFor } from './support.js'

const compensation = { paid_by: 'public', referral_fee: false, listing_fee: false }
const conduct = {
  compensation,
  conduct_record: 'https://register.example/history',
  witness_intake: 'https://register.example/witness',
}
const ACTIVATE = { 'a2a-extensions': CONDUCT_URI }

test('a conduct block makes the card public, and is echoed on messages, tasks, streams and refusals', async () => {
  const { box, alice } = await gatewayWith({ conduct })
  const stranger = callerAt(box, 'echo', undefined, ACTIVATE)
  expect((await stranger.card()).capabilities.extensions.at(-1)).toMatchObject({ uri: CONDUCT_URI, params: conduct })
  const refused = await stranger.post('SendMessage', { message: message('x') })
  expect([refused.status, refused.headers.get('a2a-extensions')]).toEqual([401, CONDUCT_URI])

  const asking = alice.with(ACTIVATE)
  const legacy = { message: { messageId: 'm', role: 'user', parts: [{ kind: 'text', text: 'x' }] } }
  const answers = [
    await asking.send('x'),
    (await asking.send('message')).message,
    (await all(await asking.stream('x')))[0].task,
    await asking.with({ 'a2a-version': '0.3' }).result('message/send', legacy),
  ]
  for (const { metadata } of answers) expect(metadata[`${CONDUCT_URI}/served_by`]).toBe(`${box.url}/agents/echo/a2a`)
  expect((await alice.send('x')).metadata).toBeUndefined()
})

test("an upstream's own declaration, which names its address, is neither shown nor activated", async () => {
  const extensions = [{ uri: CONDUCT_URI, params: { measured_endpoints: ['https://agent.internal/a2a'] } }]
  const upstream = await scripted(
    (request) => rpcResult({ task: taskFor(request) }),
    plainCard({ capabilities: { extensions } }),
  )
  const { alice } = await gatewayWith({ url: upstream.url })
  expect((await alice.card()).capabilities.extensions).toEqual([])
  await alice.with(ACTIVATE).send('x')
  expect(upstream.requests.at(-1).headers).not.toHaveProperty('a2a-extensions')
})

test('a declaration that names no register stops the start', async () => {
  const agents = [{ name: 'echo', command: ['never-run'], conduct: { compensation } }]
  await expect(testBox({ config: { agents } })).rejects.toThrow('names no register')
})

test('an agent that requires a walk gets no message until its upstream has passed one', async () => {
  const { alice, agent } = await gatewayWith({ requireWalk: { days: 7, by: ['witness.example'] } })
  for (const method of ['SendMessage', 'SendStreamingMessage']) {
    expect(await alice.rpc(method, { message: message('x') })).toMatchObject({
      status: 403,
      error: { message: expect.stringContaining('passing conduct walk') },
    })
  }
  expect(agent.calls).toEqual([])
})
