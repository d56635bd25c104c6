import { isObject } from '../../core/json.js'
import type { Adapter } from '../event.js'
import { type Dialect, editOf, type Payload, readPayload, shellOf, textIn } from './payload.js'

const dialect: Dialect = {
  harness: 'cursor',
  moments: new Map([
    ['sessionStart', 'start'],
    ['beforeSubmitPrompt', 'prompt'],
    ['preToolUse', 'before'],
    ['postToolUse', 'after'],
    ['postToolUseFailure', 'after'],
    ['afterFileEdit', 'after'],
    ['stop', 'stop'],
    ['sessionEnd', 'end'],
  ]),
  action(tool, input, cwd) {
    if (tool === 'Shell') return shellOf(cwd, input, 'working_directory', 'cwd')
    const edits = ['Write', 'StrReplace', 'Delete'].includes(tool)
    return edits ? editOf(cwd, [textIn(input, 'file_path', 'path', 'target_file')]) : undefined
  },
  unheard: ['beforeSubmitPrompt', 'preToolUse', 'postToolUseFailure', 'afterFileEdit'],
  failed: (payload) => payload.hook_event_name === 'postToolUseFailure',
}

function inCommonOutline(payload: Payload): Payload {
  const [root] = Array.isArray(payload.workspace_roots) ? payload.workspace_roots : []
  const edited = payload.hook_event_name === 'afterFileEdit' ? { tool_name: 'Write', tool_input: payload } : {}
  return {
    ...payload,
    ...edited,
    session_id: textIn(payload, 'conversation_id', 'session_id'),
    // On Windows a root is the path of a URL, such as /c:/src.
    cwd: textIn(payload, 'cwd') ?? (typeof root === 'string' ? root.replace(/^\/(?=[a-z]:)/i, '') : undefined),
  }
}

export const cursor: Adapter = {
  read(payload) {
    const event = isObject(payload) ? readPayload(dialect, inCommonOutline(payload)) : undefined
    // A turn that the user stopped stays stopped.
    return event && { ...event, heard: event.heard && textIn(payload, 'status') !== 'aborted' }
  },
  // Which of the two messages the model gets differs between versions.
  deny: (words) => ({ permission: 'deny', user_message: words, agent_message: words }),
  say: ({ moment }, words) => (moment === 'stop' ? { followup_message: words } : { additional_context: words }),
}
