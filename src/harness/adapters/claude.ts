import type { Adapter, Moment } from '../event.js'
import { type Dialect, editOf, readPayload, shellOf, textIn } from './payload.js'

/** Codex took these names over. */
export const CLAUDE_MOMENTS: ReadonlyMap<string, Moment> = new Map([
  ['SessionStart', 'start'],
  ['UserPromptSubmit', 'prompt'],
  ['PreToolUse', 'before'],
  ['PostToolUse', 'after'],
  ['Stop', 'stop'],
  ['SessionEnd', 'end'],
])

const dialect: Dialect = {
  harness: 'claude',
  // A command that exits with an error fires only the failure event, and may still have changed files.
  moments: new Map([...CLAUDE_MOMENTS, ['PostToolUseFailure', 'after']]),
  action(tool, input, cwd) {
    if (tool === 'Bash' || tool === 'PowerShell') return shellOf(cwd, input)
    const edits = ['Edit', 'MultiEdit', 'Write', 'NotebookEdit'].includes(tool)
    return edits ? editOf(cwd, [textIn(input, 'file_path', 'notebook_path')]) : undefined
  },
  unheard: [],
  failed: (payload) => payload.hook_event_name === 'PostToolUseFailure',
}

/** Codex reads the same answers, and voids one that holds a key it does not know. */
export const CLAUDE_ANSWERS: Omit<Adapter, 'read'> = {
  deny: (words) => ({
    hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision: 'deny', permissionDecisionReason: words },
  }),
  say: ({ moment, name }, words) =>
    moment === 'stop'
      ? { decision: 'block', reason: words }
      : { hookSpecificOutput: { hookEventName: name, additionalContext: words } },
}

export const claude: Adapter = {
  // Cursor runs Claude Code's hooks as well as its own. Its own are the ones that count.
  read: (payload) => (textIn(payload, 'cursor_version') ? undefined : readPayload(dialect, payload)),
  ...CLAUDE_ANSWERS,
}
