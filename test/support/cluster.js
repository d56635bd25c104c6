// A scratch PostgreSQL cluster on loopback, for the tests and the benchmark.
import { execFile, execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs'
import { createServer } from 'node:net'
import { tmpdir } from 'node:os'
import { delimiter, join } from 'node:path'
import { promisify } from 'node:util'

/** Debian keeps the server's programs off the PATH. */
const DEBIAN = '/usr/lib/postgresql'

export function postgresPrograms() {
  const packaged = existsSync(DEBIAN) ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, 'bin')) : []
  return [...process.env.PATH.split(delimiter), ...packaged].find((dir) => existsSync(join(dir, 'initdb')))
}

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address()
  await new Promise((resolve) => server.close(resolve))
  return port
}

export async function startCluster() {
  const dir = mkdtempSync(join(tmpdir(), 'sb-pg-'))
  // PostgreSQL refuses to run as root.
  const idOf = (flag) => Number(execFileSync('id', [flag, 'nobody']))
  const user = process.getuid?.() === 0 ? { uid: idOf('-u'), gid: idOf('-g') } : undefined
  if (user) chownSync(dir, user.uid, user.gid)
  const run = (program, ...args) =>
    promisify(execFile)(join(postgresPrograms(), program), ['-D', 'data', ...args], { cwd: dir, ...user })
  const port = await freePort()
  const settings = `-p ${port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c max_connections=300`
  const cluster = {
    url: `postgres://signalbox@127.0.0.1:${port}`,
    start: () => run('pg_ctl', '-w', '-l', 'log', '-o', settings, 'start'),
    /** Ends every server process at once, with no checkpoint, so that the next start has to recover. */
    crash: () => run('pg_ctl', '-w', '-m', 'immediate', 'stop'),
    async remove() {
      await cluster.crash().catch(() => {})
      rmSync(dir, { recursive: true, force: true })
    },
  }
  await run('initdb', '--no-sync', '-A', 'trust', '-U', 'signalbox', '-E', 'UTF8', '--locale=C')
  await cluster.start()
  return cluster
}
