// A scripted model on loopback. It answers its nth request with its nth step, and keeps what it was sent.
import { once } from 'node:events'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'

/** Every string in a request, in order: what the model would read. */
function textOf(value) {
  if (typeof value === 'string') return value
  return Object.values(value ?? {})
    .map(textOf)
    .filter(Boolean)
    .join('\n')
}

/** A step gets the conversation so far as text, and gives the model's move. It may take its time. */
export async function scriptedModel(harness, steps) {
  const requests = []
  const server = createServer(async (request, response) => {
    if (!harness.isModelCall(request.url)) return response.writeHead(404).end()
    const body = await json(request)
    // Interactive Codex also asks, in a fixed format, for a title. That is no turn of the conversation.
    if (body.text?.format) return response.writeHead(400).end()
    const turn = requests.push({ conversation: textOf(body.input ?? body.contents) }) - 1
    const move = (await steps[turn]?.(requests[turn].conversation)) ?? harness.say('done')
    response.writeHead(200, { 'content-type': 'text/event-stream' })
    for (const event of harness.events(move, turn)) response.write(`data: ${JSON.stringify(event)}\n\n`)
    response.end()
  })
  await once(server.listen(0, '127.0.0.1').unref(), 'listening')
  return { url: `http://127.0.0.1:${server.address().port}`, requests }
}
