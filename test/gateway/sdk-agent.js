// An ordinary agent on the official SDK and Express. It knows nothing of the gateway: it files its history by
// context id alone, and lets any caller at any task. Run as a program, it is a `command` agent.
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { appendFileSync, existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { AgentCard, Message, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } from '@a2a-js/sdk'
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore, STATE_HEADERS_KEY } from '@a2a-js/sdk/server'
import { jsonRpcHandler, restHandler, UserBuilder } from '@a2a-js/sdk/server/express'
import express from 'express'

export const EXTENSION = 'https://agents.example/ext/shout/v1'

const INTERFACES = {
  'jsonrpc-1.0': { url: '/rpc', protocolBinding: 'JSONRPC', protocolVersion: '1.0' },
  'rest-1.0': { url: '/rest', protocolBinding: 'HTTP+JSON', protocolVersion: '1.0' },
  'jsonrpc-0.3': { url: '/rpc', protocolBinding: 'JSONRPC', protocolVersion: '0.3' },
}

/** The first word of a message is an order: `message`, `wait` (until `release`), `ask`, `exit`, or none. */
class Executor {
  histories = new Map()
  waiting = new Map()

  constructor(folder) {
    this.file = folder && join(folder, 'history')
  }

  remember(contextId, text) {
    if (this.file) {
      const before = existsSync(this.file) ? readFileSync(this.file, 'utf8').trim().split('\n') : []
      appendFileSync(this.file, `${text}\n`)
      return before
    }
    const before = this.histories.get(contextId) ?? []
    this.histories.set(contextId, [...before, text])
    return before
  }

  async execute({ taskId, contextId, userMessage, task, context, request }, events) {
    const received = Message.toJSON(userMessage)
    const text = received.parts[0].text ?? ''
    const [order] = text.split(' ')
    const headers = context.state.get(STATE_HEADERS_KEY)
    const history = this.remember(contextId, text)
    const data = { text, history, contextId, taskId, received, metadata: request.metadata, headers, pid: process.pid }
    if (this.file) data.env = process.env
    const ids = { taskId, contextId }
    const say = (parts) => ({ messageId: randomUUID(), role: 'ROLE_AGENT', ...ids, parts })
    const status = (state, message) => ({ state: `TASK_STATE_${state}`, message, timestamp: new Date().toISOString() })
    const update = (...given) =>
      events.publish(AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ ...ids, status: status(...given) })))

    if (order === 'exit') process.exit(3)
    if (order === 'release') this.release()
    if (context.requestedExtensions?.includes(EXTENSION)) context.addActivatedExtension(EXTENSION)
    if (order === 'message') return events.publish(AgentEvent.message(Message.fromJSON(say([{ data }]))))

    const opening = { id: taskId, contextId, status: status('SUBMITTED'), history: [received] }
    events.publish(AgentEvent.task(task ?? Task.fromJSON(opening)))
    update('WORKING', say([{ data }]))
    if (order === 'ask') return update('INPUT_REQUIRED', say([{ text: 'Which?' }]))
    if (order === 'wait' && (await new Promise((resume) => this.waiting.set(taskId, resume)))) return update('CANCELED')
    const artifact = { artifactId: 'seen', parts: [{ data }] }
    events.publish(AgentEvent.artifactUpdate(TaskArtifactUpdateEvent.fromJSON({ ...ids, artifact, lastChunk: true })))
    update('COMPLETED')
  }

  release() {
    for (const resume of this.waiting.values()) resume(false)
    this.waiting.clear()
  }

  async cancelTask(taskId) {
    this.waiting.get(taskId)?.(true)
  }
}

export async function startAgent({ wire = 'jsonrpc-1.0', capabilities = {}, port = 0, folder = undefined } = {}) {
  const app = express().use(express.json({ limit: '8mb' }))
  const server = app.listen(port, '127.0.0.1')
  await once(server, 'listening')
  const url = `http://127.0.0.1:${server.address().port}`
  const endpoint = { ...INTERFACES[wire], url: url + INTERFACES[wire].url }
  const described = {
    name: 'Plain agent',
    description: 'Says what it was sent.',
    version: '1.0.0',
    capabilities: {
      streaming: true,
      pushNotifications: true,
      extendedAgentCard: true,
      extensions: [{ uri: EXTENSION }],
      ...capabilities,
    },
    defaultInputModes: ['text/plain'],
    defaultOutputModes: ['application/json'],
    skills: [{ id: 'echo', name: 'Echo', description: 'Echoes.', tags: ['test'] }],
  }
  const current = { ...described, supportedInterfaces: [endpoint] }
  const isLegacy = wire === 'jsonrpc-0.3'
  const legacy = { ...described, url: endpoint.url, protocolVersion: '0.3.0', supportsAuthenticatedExtendedCard: true }
  const executor = new Executor(folder)
  const extended = async () => AgentCard.fromJSON({ ...current, description: 'For those who signed in.' })
  const store = new InMemoryTaskStore()
  const requestHandler = new DefaultRequestHandler(
    AgentCard.fromJSON(current),
    store,
    executor,
    undefined,
    undefined,
    undefined,
    extended,
  )
  const options = { requestHandler, userBuilder: UserBuilder.noAuthentication, legacyCompat: { enabled: isLegacy } }
  const calls = []
  app.get('/.well-known/agent-card.json', (_, response) => response.json(isLegacy ? legacy : current))
  app.use(({ method, path, headers, body }, _, next) => next(void calls.push({ method, path, headers, body })))
  app.use(INTERFACES[wire].url, wire === 'rest-1.0' ? restHandler(options) : jsonRpcHandler(options))
  const close = () => server.close().closeAllConnections()
  return { url, calls, waiting: executor.waiting, release: () => executor.release(), close }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const { PORT, SIGNALBOX_SESSION_DIR: folder } = process.env
  appendFileSync(join(folder, 'starts'), `${process.pid}\n`)
  await startAgent({ port: Number(PORT), folder })
}
