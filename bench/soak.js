// `npm run soak [MINUTES]`: steady mixed traffic through a hub and two hosts. It fails if a box's memory keeps growing.
import { setTimeout as sleep } from 'node:timers/promises'
import { client, distinctText, UNLIMITED } from './http.js'
import { cleanUp, median, residentMegabytes, scratch, startBox } from './measure.js'

const MINUTES = Number(process.argv[2] ?? 10)
const GROWTH_ALLOWED = 1.1

/** Two new sessions claim files, talk, make a mistake and end, so that anything kept for a session shows. */
async function episode(hosts) {
  const [ada, bob] = await Promise.all(
    hosts.map(async ({ call, token }) => {
      const session = await call('/v1/sessions', token, { profile: 'dev' })
      return { id: session.agent.id, call: (path, body) => call(path, session.token, body) }
    }),
  )
  for (const { call } of [ada, bob])
    await call('/v1/messages', { kind: 'broadcast', work: { repo: 'shop', files: ['a.ts'] } })
  for (const [from, to] of [
    [ada, bob],
    [bob, ada],
  ]) {
    for (
      let tries = 0;
      tries < 200 && !(await from.call('/v1/peers')).peers.some(({ agent }) => agent.id === to.id);
      tries++
    )
      await sleep(50)
    for (let round = 0; round < 5; round++) {
      await from.call('/v1/dm', { to: to.id, text: distinctText() })
      if ((await to.call('/v1/inbox?wait=30')).messages.length !== 1) throw new Error('a message did not arrive')
    }
  }
  await ada.call('/v1/note', { context: null }).catch(() => {})
  for (const { call } of [ada, bob]) await call('/v1/messages', { kind: 'broadcast_end' })
}

try {
  process.env.HOME = scratch()
  // V8 doubles its young generation at a moment of its own choosing, a step of 16 MB that would pass for a leak.
  process.env.NODE_OPTIONS = '--max-semi-space-size=4'
  const boxes = { hub: await startBox({ config: UNLIMITED }) }
  for (const name of ['north', 'south']) {
    boxes[name] = await startBox({ config: UNLIMITED })
    await boxes[name].call('/v1/hub', {
      url: boxes.hub.url,
      token: (await boxes.hub.call('/v1/hosts', { name })).token,
    })
  }
  const hosts = [boxes.north, boxes.south].map(({ url, token }) => ({ token, call: client(url, 8) }))
  const samples = []
  const end = performance.now() + MINUTES * 60_000
  while (performance.now() < end) {
    await Promise.all([episode(hosts), episode(hosts), sleep(500)])
    samples.push(Object.values(boxes).map(({ child }) => residentMegabytes(child.pid)))
  }
  console.log(`${4 * samples.length} sessions and ${20 * samples.length} direct messages in ${MINUTES} minutes`)
  for (const [index, name] of Object.keys(boxes).entries()) {
    // The first quarter is left out: caches and the heap are still filling.
    const quarter = (nth) =>
      median(
        samples.slice((samples.length * nth) >> 2, (samples.length * (nth + 1)) >> 2).map((sample) => sample[index]),
      )
    console.log(`${name}: ${quarter(1).toFixed(0)} MB in the second quarter, ${quarter(3).toFixed(0)} MB in the last`)
    if (quarter(3) > quarter(1) * GROWTH_ALLOWED) process.exitCode = 1
  }
} finally {
  await cleanUp()
}
