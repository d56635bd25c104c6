import { newId } from '../dist/core/ids.js'
import { distinctText } from './http.js'

export const BATCH = 50

/** Each host has one agent. */
export async function addHosts(hub, count) {
  const hosts = []
  for (let index = 0; index < count; index++) {
    const { hostId, token } = await hub.call('/v1/hosts', { name: `host-${index}` })
    const agent = { id: `${hostId}:s1`, handle: `dev-${index}`, hostId, sessionId: 's1', profile: 'dev' }
    hosts.push({ token, agent, path: `/v1/hosts/${hostId}/messages` })
  }
  return hosts
}

/** Posts a full batch of messages from one host's agent to another's. */
export async function postBatch(call, { token, agent, path }, { agent: { id: to } }) {
  const message = () => ({
    messageId: newId(),
    kind: 'message',
    ts: Date.now(),
    agent,
    to,
    parts: [{ text: distinctText() }],
  })
  const { accepted } = await call(path, token, { messages: Array.from({ length: BATCH }, message) })
  if (accepted !== BATCH) throw new Error('the hub refused messages')
}
