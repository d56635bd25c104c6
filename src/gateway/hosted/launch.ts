import { mkdir } from 'node:fs/promises'
import { resolve } from 'node:path'
import type { AgentConfig } from '../../core/config/gateway.js'
import { SECOND } from '../../core/limits.js'
import type { Surroundings } from '../surroundings.js'
import { discover } from '../upstream/discovery.js'
import { boundsOf } from '../upstream/exchange.js'
import { HttpUpstream } from '../upstream/http-upstream.js'
import { Link } from '../upstream/link.js'
import { Secrets } from '../upstream/secrets.js'
import { discardFolder, folderOf, removeIfEmpty } from './folders.js'
import { AgentProcess } from './process.js'

export const PROCESS_TOKEN_PREFIX = 'sbh_'

export interface Launched {
  readonly process: AgentProcess
  /** Resolves when the process listens and has shown its card. If it rejects, the process has been stopped. */
  readonly upstream: Promise<HttpUpstream>
  /** Resolves when the process has ended and its folder is tidied. */
  readonly gone: Promise<string>
}

interface Tenancy {
  readonly sessionId: string
  readonly boot: string
  /** Nobody can come back to it, so its folder goes when it stops. */
  readonly disposable: boolean
}

/** Starts an agent's command for one hosted session, with that session's folder and token. */
export async function launch(around: Surroundings, config: AgentConfig, tenancy: Tenancy): Promise<Launched> {
  const { services, keys } = around
  const { gateway, tls } = services.config()
  const folder = folderOf(services, config.name, tenancy.sessionId)
  const secrets = new Secrets(services.configDir)
  const given = Object.entries(config.env ?? {}).map(([name, value]) => [
    name,
    typeof value === 'object' ? secrets.read(value) : String(value),
  ])
  const env = {
    ...Object.fromEntries(given),
    SIGNALBOX_SESSION_ID: tenancy.sessionId,
    SIGNALBOX_SESSION_DIR: folder,
    // A certificate names the public host, not the address that the box listens on.
    SIGNALBOX_URL: tls ? services.publicUrl() : services.url(),
    SIGNALBOX_TOKEN: secrets.remember(
      PROCESS_TOKEN_PREFIX + keys.sign('process', `${tenancy.sessionId}.${tenancy.boot}`),
    ),
  }
  await mkdir(folder, { recursive: true, mode: 0o700 })
  const process = await AgentProcess.spawn({
    command: config.command?.map(String) ?? [],
    cwd: resolve(services.configDir, config.cwd ?? '.'),
    env,
    startMs: gateway.startSeconds * SECOND,
    hide: (text) => secrets.hide(text),
  })
  const link = new Link({}, secrets)

  async function connect(): Promise<HttpUpstream> {
    try {
      await process.ready()
      const found = await discover({ ...config, url: `http://127.0.0.1:${process.port}` }, link)
      return new HttpUpstream(async () => found, link, boundsOf(config, gateway))
    } catch (thrown) {
      await process.stop()
      throw thrown
    }
  }

  async function tidy(): Promise<void> {
    link.close()
    await (tenancy.disposable ? discardFolder(folder) : removeIfEmpty(folder))
  }
  return { process, upstream: connect(), gone: process.ended.finally(tidy) }
}
