// An OpenTimestamps calendar and an Esplora server on loopback. It writes the format's bytes by hand.
import { hash, randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { buffer } from 'node:stream/consumers'
import { onTestFinished } from 'vitest'

const sha = (bytes) => hash('sha256', bytes, 'buffer')
const hex = (text) => Buffer.from(text, 'hex')
export const HEIGHT = 300
export const BLOCK_TIME = '2030-01-02T03:04:05.000Z'

export function headerWith(merkleRoot) {
  const header = Buffer.alloc(80)
  merkleRoot.copy(header, 36)
  header.writeUInt32LE(Date.parse(BLOCK_TIME) / 1000, 68)
  return header
}

export const pendingAt = (url) =>
  Buffer.concat([hex('0083dfe30d2ef90c8e'), Buffer.of(url.length + 1, url.length), Buffer.from(url)])

export async function startCalendar() {
  const calendar = { url: '', requests: [], mined: false, header: undefined, reply: undefined }
  const nonce = randomBytes(8)
  const commitments = new Set()
  const answer = (request, body) => {
    const [, route, argument] = request.url.split('/')
    if (route === 'block-height')
      return argument === String(HEIGHT) ? sha(sha(calendar.header)).reverse().toString('hex') : undefined
    if (route === 'block') return calendar.header.toString('hex')
    if (request.headers.accept !== 'application/vnd.opentimestamps.v1') return undefined
    if (route === 'digest' && request.method === 'POST') {
      commitments.add(sha(Buffer.concat([nonce, body])).toString('hex'))
      return calendar.reply ?? Buffer.concat([hex('f108'), nonce, hex('08'), pendingAt(calendar.url)])
    }
    if (!calendar.mined || !commitments.has(argument)) return undefined
    calendar.header = headerWith(sha(hex(`${argument}ee`)))
    return hex('f001ee08000588960d73d7190102ac02')
  }
  const server = createServer(async (request, response) => {
    calendar.requests.push(request.url)
    const reply = answer(request, await buffer(request))
    response.writeHead(reply ? 200 : 404).end(reply)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close())
  calendar.url = `http://127.0.0.1:${server.address().port}`
  return calendar
}
