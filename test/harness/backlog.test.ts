import { existsSync, readFileSync, utimesSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { homeAt } from '../../src/core/home.js'
import { testBox } from '../support/box.js'
import { signalbox } from '../support/cli.js'
import { scratch } from '../support/files.js'
import { agent } from './agents.js'
import { liveSessions } from './processes.js'
import { repository, write } from './repos.js'

test('hooks that gave up on a starting box are heard once it is up, and no text is stored meanwhile', async () => {
  const [home, cwd] = [homeAt(scratch()), repository()]
  // To every hook, another has only just begun to start the box.
  write(home.dir, 'starting', '')
  const starting = setInterval(() => utimesSync(join(home.dir, 'starting'), new Date(), new Date()), 100)
  const hook = (harness, session_id, hook_event_name, more) =>
    signalbox(['hook', harness], {
      env: { SIGNALBOX_HOME: home.dir },
      input: JSON.stringify({ session_id, cwd, hook_event_name, ...more }),
    })
  const tool = (tool_name, tool_input) => ({ tool_name, tool_input, tool_response: 'PRIVATE', error: 'PRIVATE' })
  for (const file of ['a.ts', 'b.ts', 'src/c.ts']) write(cwd, file, 'changed')
  const results = await Promise.all([
    hook('claude', 'wrote', 'PostToolUse', tool('Write', { file_path: join(cwd, 'a.ts'), content: 'PRIVATE' })),
    hook('codex', 'patched', 'PostToolUse', tool('apply_patch', { command: '*** Update File: b.ts\n+PRIVATE' })),
    hook('gemini', 'began', 'BeforeTool', tool('replace', { file_path: 'src/c.ts' })),
    hook('claude', 'ran', 'PostToolUse', tool('Bash', { command: 'echo PRIVATE' })),
    hook('claude', 'noted', 'PostToolUse', tool('mcp__notebook__add', { source: 'PRIVATE', reason: 'PRIVATE' })),
    hook('gemini', 'asked', 'BeforeAgent', { prompt: 'PRIVATE' }),
  ]).finally(() => clearInterval(starting))
  for (const result of results) expect(result).toMatchObject({ code: 0, stdout: '' })
  const backlog = join(home.dir, 'backlog.jsonl')
  expect(readFileSync(backlog, 'utf8')).not.toContain('PRIVATE')

  const box = await testBox({ home: home.dir })
  await expect.poll(() => liveSessions(box)).toEqual(['asked', 'began', 'noted', 'patched', 'ran', 'wrote'])
  await expect
    .poll(() => Promise.all(['wrote', 'patched', 'began'].map((id) => agent(box, cwd, id).claims())))
    .toEqual([{ 'a.ts': 'sure' }, { 'b.ts': 'sure' }, {}])
  expect(existsSync(backlog)).toBe(false)
})
