// Installs the real Codex CLI and Gemini CLI for the end-to-end test alone, outside the project's dependencies.
import { execSync } from 'node:child_process'
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'

const dependencies = { '@google/gemini-cli': '0.72.0', '@openai/codex': '0.177.3' }
const folder = fileURLToPath(new URL('../../.cache/harnesses/', import.meta.url))

function isInstalled([name, version]) {
  const manifest = `${folder}node_modules/${name}/package.json`
  return existsSync(manifest) && JSON.parse(readFileSync(manifest, 'utf8')).version === version
}

if (!Object.entries(dependencies).every(isInstalled)) {
  mkdirSync(folder, { recursive: true })
  writeFileSync(`${folder}package.json`, JSON.stringify({ private: true, dependencies }))
  execSync('npm install --ignore-scripts --no-audit --no-fund --no-package-lock', { cwd: folder, stdio: 'inherit' })
}
