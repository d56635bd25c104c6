// This runs before every edit. It speaks HTTP by hand, since loading node:http would cost more than the whole exchange.
import type { Socket } from 'node:net'
import { homeAt } from '../core/home.js'
import { VERSION } from '../core/version.js'
import type { Harness } from './event.js'
import { connectToBox, tryConnect } from './launch.js'

/** Counted from the start of the process, so that the tool call goes ahead within two seconds. */
const DEADLINE_MS = 1750
/** On a machine so busy that starting took most of that time, the box still gets a chance. */
const LEAST_MS = 500
const RECONNECT_MS = 1000
const MAX_RECONNECTS = 3600
/** Claude Code wakes the model when a background hook exits with this code. */
const EXIT_WAKE = 2

export const CALLER_HEADER = 'signalbox-caller'

/** What only the hook's own process knows. */
function caller(): string {
  const { CLAUDE_PID, CODEX_HOME, SIGNALBOX_PROFILE } = process.env
  const known = { claudePid: CLAUDE_PID, codexHome: CODEX_HOME, profile: SIGNALBOX_PROFILE }
  return encodeURIComponent(JSON.stringify({ pid: process.pid, parentPid: process.ppid, ...known }))
}

function readAll(stream: NodeJS.ReadableStream): Promise<Buffer> {
  return new Promise((resolve) => {
    const chunks: Buffer[] = []
    const done = (): void => resolve(Buffer.concat(chunks))
    stream.on('data', (chunk: Buffer) => chunks.push(chunk))
    stream.on('end', done).on('error', done).on('close', done)
  })
}

/** The body of a whole, successful answer. */
async function post(socket: Socket, path: string, body: Buffer): Promise<string | undefined> {
  socket.write(
    `POST ${path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nSignalbox-Version: ${VERSION}\r\n` +
      `${CALLER_HEADER}: ${caller()}\r\nContent-Type: application/octet-stream\r\nContent-Length: ${body.length}\r\n\r\n`,
  )
  socket.write(body)
  const answer = await readAll(socket)
  const split = answer.indexOf('\r\n\r\n')
  const head = answer.toString('latin1', 0, split)
  const text = answer.subarray(split + 4)
  const whole = Number(/^content-length: (\d+)/im.exec(head)?.[1]) === text.length
  return head.startsWith('HTTP/1.1 200') && whole ? text.toString() : undefined
}

/** Pipes a hook's input to the box and prints the answer. On any fault it prints nothing, and it always exits 0. */
export async function runHook(harness: Harness): Promise<void> {
  const leave = (): never => process.exit(0)
  process.on('uncaughtException', leave)
  setTimeout(leave, Math.max(DEADLINE_MS - process.uptime() * 1000, LEAST_MS))
  const answer = await Promise.all([connectToBox(homeAt()), readAll(process.stdin)])
    .then(([socket, input]) => post(socket, `/v1/hooks/${harness}`, input))
    .catch(() => undefined)
  if (answer) process.stdout.write(answer, leave)
  else leave()
}

/** Waits in the background of an idle Claude Code session, and wakes it when the box says so. */
export async function waitForWake(harness: Harness): Promise<void> {
  const input = await readAll(process.stdin)
  for (let failures = 0; failures < MAX_RECONNECTS; failures++) {
    // It never starts the box: it may have waited for days, and be older than the box that the next hook would start.
    const socket = await tryConnect(homeAt())
    const words = socket && (await post(socket, `/v1/hooks/${harness}/wait`, input))
    if (words) {
      process.stderr.write(words)
      process.exitCode = EXIT_WAKE
    }
    if (words !== undefined) return
    await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS))
  }
}
