import { spawnSync } from 'node:child_process'
import { SECOND } from '../../core/limits.js'
import { causeOf } from '../../core/refusal.js'
import { isNewerVersion, VERSION } from '../../core/version.js'
import type { Harness } from '../event.js'
import type { Firing } from '../firings.js'
import { codexHooks } from './codex-trust.js'
import { SettingsFiles } from './files.js'
import { Installation, isOurs } from './install.js'
import type { Launcher } from './launcher.js'
import { isInstalled, TARGETS } from './targets.js'

export interface Diagnosis {
  readonly harness: Harness
  readonly installed: boolean
  /** The settings files that hold our hooks. */
  readonly setUpIn: readonly string[]
  /** When each hook last reached the box. */
  readonly fired: Readonly<Record<string, string>>
  readonly problems: readonly string[]
}

export interface Evidence {
  readonly launcher: Launcher
  /** The repository that the user is in. */
  readonly root?: string
  /** Absent when the box cannot be asked. */
  readonly firings?: readonly Firing[]
}

export async function diagnose(harness: Harness, { launcher, root, firings }: Evidence): Promise<Diagnosis> {
  const own = firings?.filter((firing) => firing.harness === harness) ?? []
  const fired = Object.fromEntries(own.map(({ event, fired_at }) => [event, new Date(fired_at).toISOString()]))
  const problems: string[] = []
  const setUpIn: string[] = []
  for (const scope of root ? [undefined, root] : [undefined]) {
    const files = new SettingsFiles()
    const installation = new Installation(harness, files, scope)
    try {
      if (!installation.hasHooks) continue
      setUpIn.push(installation.paths.hooks)
      // In memory only: whatever `init` would change is missing or out of date.
      installation.add(launcher, false)
      const again = `signalbox init ${harness}${scope ? ' --repo' : ''}`
      problems.push(...files.changed().map((path) => `${path} is not as it should be. Run: ${again}`))
    } catch (thrown) {
      problems.push(causeOf(thrown))
    }
  }
  if (setUpIn.length > 0) {
    const untrusted = harness === 'codex' ? await untrustedInCodex(root ?? process.cwd()) : 0
    const step = TARGETS[harness].trustStep(setUpIn.some((path) => root && path === TARGETS[harness].paths(root).hooks))
    if (untrusted > 0) problems.push(`Codex does not trust ${untrusted} of the hooks. ${step}`)
    else if (firings && own.length === 0) {
      problems.push(`No hook has fired yet. ${step ? `${step} Then start` : 'Start'} a new session and send a prompt.`)
    }
  }
  return { harness, installed: isInstalled(harness), setUpIn, fired, problems }
}

async function untrustedInCodex(cwd: string): Promise<number> {
  const hooks = (await codexHooks(cwd)) ?? []
  return hooks.filter((hook) => isOurs(hook) && !['trusted', 'managed'].includes(hook.trustStatus)).length
}

export function launcherProblem(launcher: Launcher): string | undefined {
  const run = spawnSync(`${launcher.line} --version`, { shell: true, encoding: 'utf8', timeout: 15 * SECOND })
  const version = run.stdout?.trim()
  if (run.status !== 0) return `${launcher.path}, which the hooks run, does not work. Run: signalbox init`
  if (version === VERSION || isNewerVersion(version)) return undefined
  return `The hooks run the older Signalbox ${version}. Run: signalbox init`
}
