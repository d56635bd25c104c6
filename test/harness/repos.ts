import { execFileSync } from 'node:child_process'
import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { scratch } from '../support/files.js'

const AUTHOR = { GIT_AUTHOR_NAME: 'a', GIT_AUTHOR_EMAIL: 'a@example.com' }
const COMMITTER = { GIT_COMMITTER_NAME: 'a', GIT_COMMITTER_EMAIL: 'a@example.com' }

export function sh(cwd, line) {
  const env = { ...process.env, ...AUTHOR, ...COMMITTER }
  return execFileSync('sh', ['-c', line], { cwd, env, encoding: 'utf8', stdio: ['ignore', 'pipe', 'pipe'] })
}

export function write(root, file, text) {
  mkdirSync(dirname(join(root, file)), { recursive: true })
  writeFileSync(join(root, file), text)
}

export const TWENTY_LINES = Array.from({ length: 20 }, (_, index) => `line ${index}\n`).join('')

/** A repository on `main` with one commit. */
export function repository(files = ['a.ts', 'b.ts', 'src/c.ts']) {
  const root = join(scratch(), 'shop')
  for (const file of files) write(root, file, TWENTY_LINES)
  sh(root, 'git init -q -b main && git add . && git commit -qm start')
  return root
}

export function worktree(root, branch) {
  const path = join(scratch(), 'tree')
  sh(root, `git worktree add -q -b '${branch}' '${path}'`)
  return path
}

export function clone(source, flags = '') {
  const path = join(scratch(), 'clone')
  sh(source, `git clone -q ${flags} '${source}' '${path}'`)
  return path
}
