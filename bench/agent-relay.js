// Agent Relay's local daemon, as a peer for message latency. Run as a program, this file is that daemon.
import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { distinctText } from './http.js'
import { milliseconds, onCleanup, scratch, start } from './measure.js'
import { peerFolder } from './peers.js'

const modules = join(peerFolder('@agent-relay/daemon', '2.0.29'), 'node_modules')
const load = (path) => import(pathToFileURL(join(modules, '@agent-relay', path)).href)
const thisFile = fileURLToPath(import.meta.url)

/** Gives a measurement: the time from one client's send until another, already connected, has the message. */
export async function agentRelayDelivery() {
  // Its copy of the SQLite driver was installed without being built. Without it, Node finds ours.
  rmSync(join(modules, 'better-sqlite3'), { recursive: true, force: true })
  const guard = fileURLToPath(new URL('../test/support/loopback-only.cjs', import.meta.url))
  const env = { AGENT_RELAY_TELEMETRY_DISABLED: '1', AGENT_RELAY_LOG_LEVEL: 'ERROR' }
  const { socketPath } = await start(process.execPath, ['--require', guard, thisFile, scratch()], env)
  const { RelayClient } = await load('wrapper/dist/client.js')
  const [sender, receiver] = ['Ada', 'Bob'].map(
    (agentName) => new RelayClient({ socketPath, agentName, quiet: true, reconnect: false, _internal: true }),
  )
  for (const client of [sender, receiver]) {
    onCleanup(() => client.destroy())
    await client.connect()
  }
  return async () => {
    await sleep(10)
    return milliseconds(
      () =>
        new Promise((resolve, reject) => {
          receiver.onMessage = resolve
          setTimeout(reject, 5000, new Error('Agent Relay did not deliver')).unref()
          sender.sendMessage('Bob', distinctText())
        }),
    )
  }
}

if (process.argv[1] === thisFile) {
  const dir = process.argv[2]
  const socketPath = join(dir, 'relay.sock')
  const { Daemon } = await load('daemon/dist/server.js')
  console.log = () => {}
  const files = { socketPath, pidFilePath: join(dir, 'pid'), storagePath: join(dir, 'relay.db'), teamDir: dir }
  await new Daemon({ ...files, cloudSync: false, consensus: false, spawnManager: false }).start()
  process.stdout.write(`${JSON.stringify({ socketPath })}\n`)
}
