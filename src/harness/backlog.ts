// Events whose hooks gave up on a box that was still starting. Every hook loads this file, so it imports no library.
import { appendFileSync, readFileSync, renameSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import type { Home } from '../core/home.js'
import { decodeSavedText } from '../core/saved-text.js'
import { pathsInPatch } from './adapters/patch.js'
import type { Harness } from './event.js'
import { attempt, statOf } from './git/disk.js'

/** Past this, the box is not starting at all. */
const MAX_BYTES = 1 << 20
/** Anything may have happened since an older event. */
const FRESH_MS = 120_000
/** At any depth. Prompts, commands and the contents of files are never stored. */
const KEPT = `at harness caller claudePid codexHome profile headless payload session_id conversation_id cursor_version
  agent_id cwd workspace_roots hook_event_name source reason tool_name tool_input tool_response error command file_path
  notebook_path path target_file`.split(/\s+/)

function fileIn(home: Home): string {
  return join(home.dir, 'backlog.jsonl')
}

/** It never throws. */
export function addToBacklog(home: Home, harness: Harness, input: Buffer, caller: object): void {
  attempt(() => {
    if ((statOf(fileIn(home))?.size ?? 0) > MAX_BYTES) return
    const { tool_input: tool, tool_response: response, command: _, error: __, ...rest } = read(input)
    const patched = rest.tool_name === 'apply_patch' ? pathsInPatch(String(tool?.command)) : []
    const payload = {
      ...rest,
      tool_input: { ...tool, command: patched.map((path) => `*** Add File: ${path}`).join('\n') },
      tool_response: { error: Boolean(response?.error) },
    }
    const line = JSON.stringify({ at: Date.now(), harness, caller, payload }, KEPT)
    appendFileSync(fileIn(home), `${line}\n`, { mode: 0o600 })
  })
}

function read(
  input: Buffer,
): Partial<Record<'tool_input' | 'tool_response', Record<string, unknown>>> & Record<string, unknown> {
  return JSON.parse(decodeSavedText(input, 'The payload'))
}

/** Empties the backlog, and gives its recent entries, oldest first, as the `hook` verb takes them. */
export function takeBacklog(home: Home): unknown[] {
  if (!statOf(fileIn(home))) return []
  const taken = `${fileIn(home)}.taken`
  renameSync(fileIn(home), taken)
  const lines = readFileSync(taken, 'utf8').split('\n')
  rmSync(taken)
  return lines.map((line) => attempt(() => JSON.parse(line))).filter((entry) => Date.now() - entry?.at < FRESH_MS)
}
