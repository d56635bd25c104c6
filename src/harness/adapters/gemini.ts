import { isObject } from '../../core/json.js'
import type { Adapter } from '../event.js'
import { CLAUDE_ANSWERS } from './claude.js'
import { type Dialect, editOf, readPayload, shellOf, textIn } from './payload.js'

const dialect: Dialect = {
  harness: 'gemini',
  moments: new Map([
    ['SessionStart', 'start'],
    ['BeforeAgent', 'prompt'],
    ['BeforeTool', 'before'],
    ['AfterTool', 'after'],
    ['AfterAgent', 'stop'],
    ['SessionEnd', 'end'],
  ]),
  action(tool, input, cwd) {
    if (tool === 'invoke_agent') return { kind: 'delegate' }
    if (tool === 'run_shell_command') return shellOf(cwd, input, 'dir_path')
    return tool === 'replace' || tool === 'write_file' ? editOf(cwd, [textIn(input, 'file_path')]) : undefined
  },
  unheard: ['BeforeTool'],
  failed: ({ tool_response: response }) => isObject(response) && Boolean(response.error),
}

export const gemini: Adapter = {
  read: (payload) => readPayload(dialect, payload),
  deny: (words) => ({ decision: 'deny', reason: words }),
  say: CLAUDE_ANSWERS.say,
}
