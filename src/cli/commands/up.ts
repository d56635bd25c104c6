import { existsSync, rmSync } from 'node:fs'
import { type Command, InvalidArgumentError, Option } from 'commander'
import type { Box } from '../../box/box.js'
import { type HomeLock, lockHome } from '../../box/lock.js'
import { call } from '../../client/transport.js'
import { type Home, homeAt } from '../../core/home.js'
import { SECOND } from '../../core/limits.js'
import { causeOf, Refused, refuse } from '../../core/refusal.js'
import { socketAddress } from '../../core/socket.js'
import { VERSION } from '../../core/version.js'
import { databaseOption, integer } from '../options.js'
import { print } from '../output.js'
import { stopBox } from '../stop.js'

interface UpOptions {
  readonly port?: number
  readonly listen?: string
  readonly config?: string
  readonly database?: string
  readonly publicUrl?: string
  readonly onDemand?: boolean
}

function httpUrl(value: string): string {
  if (/^https?:\/\/[^?#]+$/.test(value) && URL.canParse(value)) return value
  throw new InvalidArgumentError('Give an http:// or https:// URL with no query.')
}

/** A box that a person starts takes the place of one that was started on demand. */
async function takeOver(home: Home): Promise<HomeLock> {
  const free = await lockHome(home)
  if (free) return free
  const status = await call<{ onDemand: boolean; url: string }>(
    { socketPath: socketAddress(home) },
    { path: '/v1/status' },
  )
  if (status.ok && !status.onDemand) {
    refuse(
      'invalid_state',
      `A box already runs for ${home.dir}, at ${status.url}.`,
      'Use it, or stop it with: signalbox down',
    )
  }
  return (await stopBox(home)).lock
}

/** Of many that start at once, all but one find the lock taken, before they have loaded anything heavy. */
async function lockOnDemand(home: Home): Promise<HomeLock | undefined> {
  const lock = await lockHome(home)
  if (!existsSync(home.downMarker)) return lock
  lock?.release()
  return undefined
}

function nextSteps({ url }: Box, home: Home): string[] {
  const signalbox = process.env.npm_lifecycle_event === 'start' ? 'npx signalbox' : 'signalbox'
  return [
    `Signalbox ${VERSION} is up at ${url}, with its state in ${home.dir}`,
    '',
    'Next, in another terminal:',
    `  ${signalbox} init      connect your coding agents`,
    `  ${signalbox} who       see who works on what`,
    `  ${signalbox} console   watch it all in a browser`,
    '',
    'Ctrl+C stops this box. Once connected, your agents start one whenever they need it.',
  ]
}

async function up(options: UpOptions, command: Command): Promise<void> {
  const home = homeAt()
  if (options.config && !existsSync(options.config)) {
    refuse('not_found', `There is no file ${options.config}.`, 'Check the path given to --config.')
  }
  const lock = await (options.onDemand ? lockOnDemand(home) : takeOver(home))
  if (!lock) return
  if (!options.onDemand) rmSync(home.downMarker, { force: true })

  const { startBox } = await import('../../box/box.js')
  const box = await startBox({ ...options, home, lock }).catch((thrown: unknown) => {
    // A caller of the API is not told why a database is away, but its operator is.
    if (!(thrown instanceof Refused) || !thrown.cause) throw thrown
    return refuse(
      thrown.refusal.error,
      `Cannot use the database: ${causeOf(thrown.cause)}.`,
      'Check it, and start again.',
    )
  })
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, box.close)
  // Nobody can stop a background box whose home, and so whose socket, has been deleted.
  if (options.onDemand) setInterval(() => existsSync(home.lock) || box.close(), SECOND).unref()
  print(
    command,
    { url: box.url, home: home.dir, pid: process.pid },
    options.onDemand ? `Started on demand at ${box.url}` : nextSteps(box, home),
  )
  await box.closed
  process.exit()
}

export function register(program: Command): void {
  program
    .command('up')
    .description('run a box in the foreground')
    .option(
      '--port <n>',
      'the TCP port; 0 picks a free one (default: 7411, or a free one if that is taken)',
      integer(0, 65535),
    )
    .option('--listen <address>', 'the address to listen on (default: 127.0.0.1)')
    .option('--config <file>', 'the configuration file (default: signalbox.yaml in SIGNALBOX_HOME)')
    .addOption(databaseOption('a postgres:// URL (default: embedded SQLite)'))
    .option('--public-url <url>', 'where others reach this box', httpUrl)
    .addOption(new Option('--on-demand').hideHelp())
    .action(up)
}
