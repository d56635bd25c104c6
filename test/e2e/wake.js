// A person writes to an interactive Codex that has finished its turn. Nothing is ever typed into its terminal.
import { spawn } from 'node:child_process'
import { appendFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { codex } from './harnesses.js'
import { scriptedModel } from './model.js'
import { cue, main, signalbox } from './stage.js'

const woken = cue()
const model = await scriptedModel(codex, [() => codex.say('idle now'), woken.give])
codex.configure(model.url, 'scripted')
appendFileSync(join(homedir(), '.codex', 'config.toml'), `[projects."${main}"]\ntrust_level = "trusted"\n`)
signalbox('init', 'codex')
await codex.trust(main)

const env = { ...process.env, ...codex.command().env, TERM: 'xterm' }
spawn('script', ['-qc', 'stty rows 40 cols 120; codex go', '/dev/null'], {
  cwd: main,
  env,
  stdio: ['pipe', 'ignore', 2],
})
while (!signalbox('doctor').harnesses.some(({ fired }) => fired.Stop)) await sleep(200)

signalbox('send', signalbox('who').peers[0].agent.handle, 'Is the cart done?')
await woken.given
console.log(JSON.stringify({ requests: model.requests }))
process.exit()
