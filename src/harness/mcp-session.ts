import { request } from 'node:http'
import { json } from 'node:stream/consumers'
import type { Home } from '../core/home.js'
import { newId } from '../core/ids.js'
import { SECOND } from '../core/limits.js'
import { causeOf, type Reply, refusal, unwrap } from '../core/refusal.js'
import { VERSION } from '../core/version.js'
import { ensureBox } from './launch.js'

/** Which session an MCP server acts as: that of its harness's hooks, or one of its own for any other client. */
export interface McpSession {
  /** Call once the client has introduced itself. A client without hooks is listed as a peer from then on. */
  introduce(clientName: string | undefined): Promise<void>
  /**
   * The session id for one tool call, given the call's `_meta`. Ask anew for each call: `/clear`, a resume and a
   * restart of the box all happen under a running server. Starts the box if need be, and throws `Refused`.
   */
  idFor(clientName: string | undefined, meta?: Readonly<Record<string, unknown>>): Promise<string>
  /** Call when standard input ends. It never throws, and never starts the box. */
  leave(): Promise<void>
}

export function mcpSession(home: Home, profile: string | undefined = process.env.SIGNALBOX_PROFILE): McpSession {
  const { CLAUDE_PID: claudePid, CLAUDE_CODE_SESSION_ID: claudeSessionId } = process.env
  const caller = { pid: process.pid, parentPid: process.ppid, claudePid, profile: profile || undefined }
  const server = { caller, ownId: newId(), cwd: process.cwd(), claudeSessionId }
  let address: string | undefined

  const join = async (details: object): Promise<string> => {
    address = await ensureBox(home)
    return unwrap(await post(address, '/v1/mcp/join', { ...server, ...details })).sessionId
  }

  return {
    async introduce(client) {
      await join({ client, calling: false })
    },
    idFor: (client, meta) => join({ client, calling: true, threadId: meta?.threadId }),
    async leave() {
      if (address) await post(address, '/v1/mcp/leave', { ownId: server.ownId })
    },
  }
}

function post(socketPath: string, path: string, body: object): Promise<Reply<{ sessionId: string }>> {
  const headers = { 'content-type': 'application/json', 'signalbox-version': VERSION }
  const options = { socketPath, path, method: 'POST', headers, agent: false, signal: AbortSignal.timeout(5 * SECOND) }
  return new Promise<unknown>((resolve, reject) => {
    request(options, (response) => resolve(json(response)))
      .on('error', reject)
      .end(JSON.stringify(body))
  }).then(
    // The box answers in no other shape.
    (reply) => reply as Reply<{ sessionId: string }>,
    (thrown) => refusal('unavailable', `The box did not answer: ${causeOf(thrown)}.`, 'Try again.'),
  )
}
