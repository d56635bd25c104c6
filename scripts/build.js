import { execFileSync } from 'node:child_process'
import { chmodSync, rmSync } from 'node:fs'
import { build } from 'rolldown'
import { buildConsole } from './build-console.js'

rmSync('dist', { recursive: true, force: true })
execFileSync(process.execPath, ['node_modules/typescript/bin/tsc'], { stdio: 'inherit' })

// A hook runs before every edit, and Node starts one CommonJS file sooner than a graph of ES modules.
await build({
  input: 'dist/cli/main.js',
  platform: 'node',
  external: ['./program.js'],
  makeAbsoluteExternalsRelative: false,
  output: { file: 'dist/signalbox.cjs', format: 'cjs', paths: { './program.js': './cli/program.js' } },
})
chmodSync('dist/signalbox.cjs', 0o755)

await buildConsole()
