// This runs before every edit. It speaks HTTP by hand, since loading node:http would cost more than the whole exchange.
import { writeFileSync } from 'node:fs'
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
export const RECEIPT_HEADER = 'signalbox-receipt'

/** Claude Code without a terminal, as in `claude -p`, ends after its turn, and a waiter would hold its exit up. */
function isHeadless(): boolean {
  return process.env.CLAUDE_CODE_ENTRYPOINT?.startsWith('sdk') === true
}

/** What only the hook's own process knows. `deadline` is on the clock of its uptime. */
function caller(deadline?: number): string {
  const { CLAUDE_PID, CODEX_HOME, SIGNALBOX_PROFILE } = process.env
  const known = { claudePid: CLAUDE_PID, codexHome: CODEX_HOME, profile: SIGNALBOX_PROFILE, headless: isHeadless() }
  const patienceMs = deadline && deadline - process.uptime() * 1000
  return encodeURIComponent(JSON.stringify({ pid: process.pid, parentPid: process.ppid, patienceMs, ...known }))
}

function readAll(stream: NodeJS.ReadableStream): Promise<Buffer> {
  return new Promise((resolve) => {
    const chunks: Buffer[] = []
    const done = (): void => resolve(Buffer.concat(chunks))
    stream.on('data', (chunk: Buffer) => chunks.push(chunk))
    stream.on('end', done).on('error', done).on('close', done)
  })
}

/** A whole, successful answer. */
async function post(
  socket: Socket,
  path: string,
  body: Buffer,
  deadline?: number,
): Promise<{ head: string; text: string } | undefined> {
  socket.write(
    `POST ${path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nSignalbox-Version: ${VERSION}\r\n` +
      `${CALLER_HEADER}: ${caller(deadline)}\r\nContent-Type: application/octet-stream\r\nContent-Length: ${body.length}\r\n\r\n`,
  )
  socket.write(body)
  const answer = await readAll(socket)
  const split = answer.indexOf('\r\n\r\n')
  const head = answer.toString('latin1', 0, split)
  const rest = answer.subarray(split + 4)
  const whole = Number(headerIn(head, 'content-length')) === rest.length
  return head.startsWith('HTTP/1.1 200') && whole ? { head, text: rest.toString() } : undefined
}

function headerIn(head: string, name: string): string | undefined {
  return new RegExp(`^${name}: (\\S+)`, 'im').exec(head)?.[1]
}

async function relay(harness: Harness, deadline: number): Promise<void> {
  const home = homeAt()
  const [socket, input] = await Promise.all([connectToBox(home), readAll(process.stdin)])
  const answer = await post(socket, `/v1/hooks/${harness}`, input, deadline)
  if (!answer?.text) return
  // An answer is far smaller than a pipe's buffer, and setting up `process.stdout` takes milliseconds.
  writeFileSync(1, answer.text)
  // Mail counts as delivered only now that the harness has it.
  const receipt = headerIn(answer.head, RECEIPT_HEADER)
  const again = receipt && (await tryConnect(home))
  if (again) await post(again, `/v1/hooks/receipts/${receipt}`, Buffer.alloc(0))
}

/** Pipes a hook's input to the box and prints the answer. On any fault it prints nothing, and it always exits 0. */
export function runHook(harness: Harness): Promise<never> {
  const leave = (): never => process.exit(0)
  process.on('uncaughtException', leave)
  const now = process.uptime() * 1000
  const deadline = Math.max(DEADLINE_MS, now + LEAST_MS)
  setTimeout(leave, deadline - now)
  return relay(harness, deadline).then(leave, leave)
}

/** Waits in the background of an idle Claude Code session, and wakes it when the box says so. */
export async function waitForWake(harness: Harness): Promise<void> {
  const input = await readAll(process.stdin)
  if (isHeadless()) return
  for (let failures = 0; failures < MAX_RECONNECTS; failures++) {
    // It never starts the box: it may have waited for days, and be older than the box that the next hook would start.
    const socket = await tryConnect(homeAt())
    const words = socket && (await post(socket, `/v1/hooks/${harness}/wait`, input))?.text
    if (words) {
      process.stderr.write(words)
      process.exitCode = EXIT_WAKE
    }
    if (words !== undefined) return
    await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS))
  }
}
