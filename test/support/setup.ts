import { mkdtempSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import fc from 'fast-check'
import { afterAll } from 'vitest'

fc.configureGlobal({ seed: Number(process.env.SEED ?? 1825) })

// No test, and no process that one starts, may see this machine's own settings or credentials.
const home = realpathSync(mkdtempSync(join(tmpdir(), 'sb-')))
for (const name of Object.keys(process.env)) {
  if (/^(SIGNALBOX_|CLAUDE|ANTHROPIC_|CODEX_|OPENAI_|GEMINI_|GOOGLE_|CURSOR_|XDG_|GIT_)/.test(name)) {
    delete process.env[name]
  }
}
Object.assign(process.env, { HOME: home, USERPROFILE: home, GIT_CONFIG_NOSYSTEM: '1' })
afterAll(() => rmSync(home, { recursive: true, force: true, maxRetries: 5 }))
