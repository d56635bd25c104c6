import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createInterface } from 'node:readline'
import { homeAt } from '../../src/core/home.js'
import { caller } from '../support/box.js'
import { bin } from '../support/cli.js'
import { scratch } from '../support/files.js'

export function spawnDemo(args) {
  const tmp = scratch()
  const child = spawn(process.execPath, [bin, 'demo', ...args], {
    env: { ...process.env, TMPDIR: tmp },
    stdio: ['ignore', 'pipe', 'inherit'],
  })
  const exited = once(child, 'exit')
  const stop = (signal = 'SIGINT') => {
    child.kill(signal)
    return exited
  }
  return { tmp, stop, lines: createInterface(child.stdout) }
}

/** `signalbox demo --stay`, once it has played: a real hub with two hosts, and something on every page. */
export async function stayingDemo() {
  const demo = spawnDemo(['--stay', '--json'])
  const [line] = await once(demo.lines, 'line')
  const { ok, url: link, home } = JSON.parse(line)
  if (!ok) throw new Error(line)
  const url = new URL(link).origin
  return { ...demo, link, url, owner: caller(url, readFileSync(homeAt(home).ownerToken, 'utf8').trim()) }
}
