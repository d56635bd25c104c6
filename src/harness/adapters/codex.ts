import { isObject } from '../../core/json.js'
import type { Adapter } from '../event.js'
import { CLAUDE_ANSWERS, CLAUDE_MOMENTS } from './claude.js'
import { pathsInPatch } from './patch.js'
import { type Dialect, editOf, readPayload, shellOf, textIn } from './payload.js'

const dialect: Dialect = {
  harness: 'codex',
  moments: CLAUDE_MOMENTS,
  action(tool, input, cwd) {
    if (tool === 'Bash') return shellOf(cwd, input)
    return tool === 'apply_patch' ? editOf(cwd, pathsInPatch(textIn(input, 'command') ?? '')) : undefined
  },
  unheard: [],
  // Its payload does not say. The files do.
  failed: () => false,
}

/** A tool that runs on another machine changes no file here. */
const remote: Dialect = { ...dialect, action: () => undefined }

export const codex: Adapter = {
  read: (payload) => readPayload(isObject(payload) && payload.tool_target_is_remote ? remote : dialect, payload),
  ...CLAUDE_ANSWERS,
}
