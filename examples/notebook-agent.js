// A `command` agent that keeps notes. It has no idea of users or contexts: the gateway gives each of them a process
// and a folder of their own. Serve it with: signalbox up --config examples/gateway.yaml
import { randomUUID } from 'node:crypto'
import { appendFileSync, readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'

const { PORT, SIGNALBOX_SESSION_DIR } = process.env
const notes = join(SIGNALBOX_SESSION_DIR, 'notes.txt')

const card = {
  name: 'Notebook',
  description: 'Adds your message to your notes, and reads them all back.',
  version: '1.0.0',
  supportedInterfaces: [{ url: `http://127.0.0.1:${PORT}/`, protocolBinding: 'JSONRPC', protocolVersion: '1.0' }],
  capabilities: {},
  defaultInputModes: ['text/plain'],
  defaultOutputModes: ['text/plain'],
  skills: [{ id: 'note', name: 'Take a note', description: 'Keeps a line of text.', tags: ['notes'] }],
}

function answer({ id, method, params }) {
  if (method !== 'SendMessage') return { jsonrpc: '2.0', id, error: { code: -32004, message: 'It only takes notes.' } }
  appendFileSync(notes, `${params.message.parts.map((part) => part.text ?? '').join(' ')}\n`)
  const message = { messageId: randomUUID(), role: 'ROLE_AGENT', parts: [{ text: readFileSync(notes, 'utf8') }] }
  return { jsonrpc: '2.0', id, result: { message } }
}

createServer(async (request, response) => {
  const body = request.method === 'GET' ? card : answer(await json(request))
  response.setHeader('content-type', 'application/json').end(JSON.stringify(body))
}).listen(PORT, '127.0.0.1')
