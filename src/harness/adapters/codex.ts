import type { Adapter } from '../event.js'
import { CLAUDE_MOMENTS, sayAsClaude } from './claude.js'
import { pathsInPatch } from './patch.js'
import { type Dialect, editOf, readPayload, shellOf, textIn } from './payload.js'

const dialect: Dialect = {
  harness: 'codex',
  moments: CLAUDE_MOMENTS,
  action(tool, input, cwd) {
    if (tool === 'Bash') return shellOf(cwd, input)
    return tool === 'apply_patch' ? editOf(cwd, pathsInPatch(textIn(input, 'command') ?? '')) : undefined
  },
  // Its payload does not say. The files do.
  failed: () => false,
}

export const codex: Adapter = { read: (payload) => readPayload(dialect, payload), say: sayAsClaude }
