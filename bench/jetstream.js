// Acknowledged publishes to a JetStream stream on disk. The client is installed for the benchmark alone.
import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { createInterface } from 'node:readline'
import { freePort } from '../test/support/cluster.js'
import { distinctText } from './http.js'
import { onCleanup, rate, scratch } from './measure.js'
import { installPeer } from './peers.js'

// Debian puts the server in sbin.
const env = { ...process.env, PATH: `${process.env.PATH}:/usr/sbin` }

/** Gives a measurement, or nothing where `nats-server` is not installed. */
export async function jetStreamPublishes() {
  if (spawnSync('nats-server', ['--version'], { env }).error) return undefined
  const { connect } = installPeer('nats', '2.29.3')
  const port = await freePort()
  const server = spawn('nats-server', ['-js', '-a', '127.0.0.1', '-p', String(port), '-sd', scratch()], { env })
  onCleanup(() => server.kill() && once(server, 'exit'))
  for await (const line of createInterface(server.stderr)) if (line.includes('Server is ready')) break
  const connection = await connect({ servers: `127.0.0.1:${port}` })
  onCleanup(() => connection.close())
  await (await connection.jetstreamManager()).streams.add({ name: 'mail', subjects: ['mail'], storage: 'file' })
  const stream = connection.jetstream()
  return () => rate(() => stream.publish('mail', Buffer.from(distinctText())))
}
