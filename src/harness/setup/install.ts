import { isDeepStrictEqual } from 'node:util'
import type { JSONPath } from 'jsonc-parser'
import { isObject, itemsOf } from '../../core/json.js'
import { textIn } from '../adapters/payload.js'
import { type Harness, SERVER_NAME } from '../event.js'
import { isToolHandler } from '../mcp-hook.js'
import { serverIn, withServer } from './codex-config.js'
import type { SettingsFiles } from './files.js'
import type { JsonDocument } from './json-document.js'
import type { Launcher } from './launcher.js'
import { type SettingsPaths, TARGETS } from './targets.js'

const OUR_COMMAND = /^(node )?("[^"]*|'.*|\S*)\bsignalbox(\.cjs)?['"]? hook \w+( --wait| \|\| true)?$/
const SERVER = ['mcpServers', SERVER_NAME]
const CLAUDE_ALLOWED = ['permissions', 'allow']
const CLAUDE_RULE = `mcp__${SERVER_NAME}`

export const isOurs = (handler: unknown): boolean =>
  isToolHandler(handler) || OUR_COMMAND.test(textIn(handler, 'command') ?? '')

/** One harness's settings, for the user or for one repository. */
export class Installation {
  readonly paths: SettingsPaths

  constructor(
    readonly harness: Harness,
    private readonly files: SettingsFiles,
    root?: string,
  ) {
    this.paths = TARGETS[harness].paths(root)
  }

  /** Whether calls to our MCP tools need no confirmation. Cursor keeps that in no file of ours to change. */
  get isApproved(): boolean | undefined {
    if (this.harness === 'cursor') return undefined
    if (this.harness === 'claude') return this.claudeRule() >= 0
    return this.server()?.trust === true || this.server()?.default_tools_approval_mode === 'approve'
  }

  get hasHooks(): boolean {
    const document = this.files.json(this.paths.hooks)
    return eventsIn(document).some((event) => oursUnder(document, event).length > 0)
  }

  /** Whether the hooks around a tool go through our MCP server. */
  get isFast(): boolean {
    const entries = itemsOf(this.files.json(this.paths.hooks).get(['hooks', 'PreToolUse']))
    return entries.some((entry) => isObject(entry) && itemsOf(entry.hooks).some(isToolHandler))
  }

  /** Does nothing where all is as it should be. An approval given earlier stands, as does the kind of hooks. */
  add(launcher: Launcher, approve: boolean, fast: boolean = this.isFast): void {
    const wanted = TARGETS[this.harness].hooks(launcher, fast)
    this.files.editJson(this.paths.hooks, (document) => {
      if (this.harness === 'cursor' && document.get(['version']) === undefined) document.set(['version'], 1)
      for (const event of new Set([...eventsIn(document), ...Object.keys(wanted)])) {
        const entries = oursUnder(document, event).map(({ entry }) => entry)
        if (isDeepStrictEqual(entries, wanted[event] ? [wanted[event]] : [])) continue
        removeHooks(document, event)
        if (wanted[event]) document.append(['hooks', event], wanted[event])
      }
      if (approve && this.harness === 'claude' && this.claudeRule() < 0) document.append(CLAUDE_ALLOWED, CLAUDE_RULE)
    })
    this.setServer({ ...launcher.server, ...this.serverExtras(approve) })
  }

  remove(): void {
    const rule = this.claudeRule()
    this.files.editJson(this.paths.hooks, (document) => {
      if (rule >= 0) document.remove([...CLAUDE_ALLOWED, rule])
      const before = document.text
      for (const event of eventsIn(document)) removeHooks(document, event)
      if (document.text !== before && isDeepStrictEqual(document.get([]), { version: 1 })) document.remove(['version'])
    })
    this.setServer(undefined)
  }

  private serverExtras(approve: boolean): object {
    if (this.harness === 'gemini') return approve ? { trust: true } : {}
    if (this.harness !== 'codex') return {}
    // Codex gives a server almost none of its environment, and the server must find the same box as the hooks.
    const passed = new Set([...itemsOf(this.server()?.env_vars), 'SIGNALBOX_HOME'])
    return { env_vars: [...passed], ...(approve && { default_tools_approval_mode: 'approve' }) }
  }

  private claudeRule(): number {
    return itemsOf(this.files.json(this.paths.hooks).get(CLAUDE_ALLOWED)).indexOf(CLAUDE_RULE)
  }

  private server(): Record<string, unknown> | undefined {
    const path = this.paths.server
    const server = this.harness === 'codex' ? serverIn(this.files.read(path), path) : this.files.json(path).get(SERVER)
    return isObject(server) ? server : undefined
  }

  /** Keeps whatever else the user has put in our server's entry. */
  private setServer(keys: object | undefined): void {
    const path = this.paths.server
    if (this.harness === 'codex') {
      this.files.write(path, withServer(this.files.read(path), path, keys && { ...this.server(), ...keys }))
      return
    }
    this.files.editJson(path, (document) => {
      if (!keys) document.remove(SERVER)
      for (const [key, value] of Object.entries(keys ?? {})) document.set([...SERVER, key], value)
    })
  }
}

function eventsIn(document: JsonDocument): string[] {
  const hooks = document.get(['hooks'])
  return isObject(hooks) ? Object.keys(hooks) : []
}

/** Each entry that holds hooks of ours, without the user's own, and what to cut to remove them. Cursor's are flat. */
function oursUnder(document: JsonDocument, event: string): { entry: unknown; cuts: JSONPath[] }[] {
  return itemsOf(document.get(['hooks', event])).flatMap((entry, index) => {
    const path = ['hooks', event, index]
    if (isOurs(entry)) return [{ entry, cuts: [path] }]
    if (!isObject(entry) || !itemsOf(entry.hooks).some(isOurs)) return []
    const handlers = itemsOf(entry.hooks)
    const inside = handlers.flatMap((handler, place) => (isOurs(handler) ? [[...path, 'hooks', place]] : []))
    return [{ entry: { ...entry, hooks: handlers.filter(isOurs) }, cuts: handlers.every(isOurs) ? [path] : inside }]
  })
}

function removeHooks(document: JsonDocument, event: string): void {
  const cuts = oursUnder(document, event).flatMap((found) => found.cuts)
  for (const path of cuts.reverse()) document.remove(path)
}
