import { execFile, execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { expect, onTestFinished, test } from 'vitest'
import { root, scratch } from '../support/files.js'

/** The checkout as a clone has it: no build. It borrows the installed packages, so that nothing is downloaded. */
function freshClone() {
  const clone = scratch()
  const files = execFileSync('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], {
    cwd: root,
    encoding: 'utf8',
  })
  for (const file of files.split('\0'))
    if (file && existsSync(join(root, file))) cpSync(join(root, file), join(clone, file))
  symlinkSync(join(root, 'node_modules'), join(clone, 'node_modules'))
  return clone
}

test("the README's commands get a new user from a clone to a connected agent", { timeout: 240_000 }, async () => {
  const readme = readFileSync(join(root, 'README.md'), 'utf8')
  const [start, init] = /```sh\n(.*?)```/s
    .exec(readme)[1]
    .split('\n')
    .map((line) => line.replace(/\s*#.*/, ''))
  const demo = /`([^`]* demo)`/.exec(readme)[1]
  const home = scratch()
  mkdirSync(join(home, '.codex'))
  const { PATH, NODE_OPTIONS } = process.env
  const env = { PATH, NODE_OPTIONS, HOME: home, npm_config_offline: 'true', npm_config_update_notifier: 'false' }
  const options = { cwd: freshClone(), env, shell: true }
  const run = async (command) => (await promisify(execFile)(command, options)).stdout

  const box = spawn(start, { ...options, detached: true, stdio: ['ignore', 'pipe', 'inherit'] })
  const ended = once(box, 'exit')
  onTestFinished(() => box.exitCode ?? process.kill(-box.pid, 'SIGKILL'))
  let output = ''
  box.stdout.on('data', (chunk) => {
    output += chunk
  })
  await expect.poll(() => output, { timeout: 120_000 }).toContain(init)

  await run(init)
  expect(readFileSync(join(home, '.codex/hooks.json'), 'utf8')).toContain('hook codex')
  expect(await run(demo)).toMatch(/blackout/i)
  await run(init.replace('init', 'down'))
  expect(await ended).toEqual([0, null])
})
