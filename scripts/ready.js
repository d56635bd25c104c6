// Installs and builds whatever is missing or out of date, so that `npm start` and `npm test` work alone in a fresh clone.
// `npx signalbox` runs this too, as `prepare`, and must not rebuild under a running box for nothing.
import { execFileSync, execSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'

const STAMP = 'dist/.sources'

function digestOfSources() {
  const files = ['src', 'console', 'scripts']
    .flatMap((folder) => readdirSync(folder, { recursive: true, withFileTypes: true }))
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
  const hash = createHash('sha256')
  for (const file of ['package.json', 'tsconfig.json', ...files.sort()]) hash.update(file).update(readFileSync(file))
  return hash.digest('hex')
}

if (!existsSync('node_modules/typescript') && process.env.npm_lifecycle_event !== 'prepare') {
  execSync('npm ci --include=dev', { stdio: 'inherit' })
}
const sources = digestOfSources()
if (!existsSync(STAMP) || readFileSync(STAMP, 'utf8') !== sources) {
  execFileSync(process.execPath, ['scripts/build.js'], { stdio: 'inherit' })
  writeFileSync(STAMP, sources)
}
