import { expect } from 'vitest'
import { unwrap } from '../../src/core/refusal.js'
import { testBox } from './box.js'

/** Joins a box to a hub, and returns once they are in touch. */
export async function join(hub, box, name, url = hub.url) {
  const { hostId, token } = unwrap(await hub.owner.post('/v1/hosts', { name }))
  unwrap(await box.owner.post('/v1/hub', { url, token }))
  await expect.poll(async () => (await box.owner.get('/v1/status')).hub?.connected).toBe(true)
  return { ...box, hostId, hostToken: token }
}

/** A hub and its hosts, all real boxes in this process. */
export async function testFleet({ hosts = ['north', 'south'], hub: hubOptions = {}, host: hostOptions = {} } = {}) {
  const hub = await testBox(hubOptions)
  const joined = []
  for (const name of hosts) joined.push(await join(hub, await testBox(hostOptions), name))
  return { hub, hosts: joined }
}

/** Returns once a box lists all of these sessions. */
export async function untilKnown(box, ...sessions) {
  const ids = async () => (await box.owner.get('/v1/peers')).peers.map(({ agent }) => agent.id)
  await expect.poll(ids).toEqual(expect.arrayContaining(sessions.map(({ id }) => id)))
}
