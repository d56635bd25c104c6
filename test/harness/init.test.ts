import { spawnSync } from 'node:child_process'
import { chmodSync, existsSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import jsonc from 'jsonc-parser'
import { parse } from 'smol-toml'
import { expect, test } from 'vitest'
import { homeAt } from '../../src/core/home.js'
import { VERSION } from '../../src/core/version.js'
import { launcherOf, writeLauncher } from '../../src/harness/setup/launcher.js'
import { signalbox } from '../support/cli.js'
import { scratch } from '../support/files.js'
import { repository, write } from './repos.js'

const ALL = ['claude', 'codex', 'gemini', 'cursor']

const THEIRS = {
  '.claude/settings.json': `{\n\t"permissions": { "allow": ["Bash(ls)"] },\n\t"hooks": {\n\t\t"Stop": [\n\t\t\t{ "hooks": [{ "type": "command", "command": "say signalbox hook done" }] }\n\t\t]\n\t}\n}\n`,
  '.claude.json': '{"numStartups":3,"mcpServers":{"other":{"command":"x"}}}',
  '.codex/config.toml':
    '# mine\r\nmodel = "m" # the best\r\nmcp_servers.other = { command = "x" }\r\n\r\n[tui]\r\na = 1',
  '.gemini/settings.json': '\uFEFF{\r\n  // mine\r\n  "theme": "dark" // calm\r\n}\r\n',
  '.cursor/hooks.json': '{ "version": 1, "hooks": { "stop": [{ "command": "x" }] } }',
}

function user(files = {}) {
  const home = join(scratch(), "o'neil home")
  write(home, '.profile', '')
  for (const [file, text] of Object.entries(files)) write(home, file, text)
  const read = (file) => readFileSync(join(home, file), 'utf8')
  return {
    home,
    read,
    json: (file) => jsonc.parse(read(file).replace('\uFEFF', '')),
    init: (args = [], cwd = home) => signalbox(['init', ...args], { env: { HOME: home, PATH: home }, cwd }),
    settings() {
      const names = readdirSync(home, { recursive: true, encoding: 'utf8' })
      const files = names.filter((name) => /\.(json|toml)$/.test(name))
      return Object.fromEntries(files.map((file) => [file, read(file)]))
    },
  }
}

test('merges into what is there, does no harm twice, and is undone to the byte', async () => {
  const { init, settings, json, read } = user(THEIRS)
  expect((await init(['--approve-tools'])).code).toBe(0)
  expect(json('.claude/settings.json').hooks.Stop).toHaveLength(2)
  expect(json('.claude/settings.json').permissions.allow).toEqual(['Bash(ls)', 'mcp__signalbox'])
  expect(Object.keys(json('.claude.json').mcpServers)).toEqual(['other', 'signalbox'])
  expect(parse(read('.codex/config.toml')).mcp_servers.signalbox.default_tools_approval_mode).toBe('approve')
  expect(read('.gemini/settings.json')).toContain('// mine\r\n  "theme": "dark", // calm\r\n')
  expect(json('.gemini/settings.json').mcpServers.signalbox).toMatchObject({ args: ['mcp'], trust: true })
  expect(json('.cursor/hooks.json').hooks.stop).toHaveLength(2)

  const once = settings()
  expect((await init(['--json'])).json().harnesses.flatMap(({ changed }) => changed)).toEqual([])
  expect(settings()).toEqual(once)

  await init(['--remove'])
  expect(settings()).toEqual(THEIRS)
})

test.each([
  ['UTF-16 from PowerShell', (text) => Buffer.from(`\uFEFF${text}`, 'utf16le')],
  ['big-endian UTF-16', (text) => Buffer.from(`\uFEFF${text}`, 'utf16le').swap16()],
  ['UTF-8 with a byte-order mark', (text) => `\uFEFF${text}`],
])('reads settings saved as %s', async (_, saved) => {
  const { init, json, read } = user({
    '.gemini/settings.json': saved('{\r\n  // mine\r\n  "theme": "grün",\r\n}\r\n'),
    '.codex/config.toml': saved('# mine\r\nmodel = "grün"\r\n'),
  })
  expect((await init()).code).toBe(0)
  expect(json('.gemini/settings.json')).toMatchObject({ theme: 'grün', mcpServers: { signalbox: {} } })
  expect(read('.codex/config.toml')).toContain('# mine\r\nmodel = "grün"\r\n\r\n[mcp_servers.signalbox]\r\n')
})

test('--fast-hooks holds until it is taken back, and is removed like the rest', async () => {
  const { init, settings, json } = user(THEIRS)
  const kinds = () =>
    ['.claude/settings.json', '.codex/hooks.json'].flatMap((file) =>
      json(file).hooks.PreToolUse.flatMap(({ hooks }) => hooks.map(({ type }) => type)),
    )
  await init(['--fast-hooks'])
  await init()
  expect(kinds()).toEqual(['mcp_tool', 'mcp_tool'])
  await init(['--no-fast-hooks'])
  expect(kinds()).toEqual(['command', 'command'])
  await init(['--fast-hooks'])
  await init(['--remove'])
  expect(settings()).toEqual(THEIRS)
})

test('finds the installed harnesses, names their trust steps and takes none', async () => {
  const { init, settings } = user({ '.codex/history.jsonl': '', gemini: '' })
  const { stdout } = await init()
  expect(stdout).toMatch(/Codex: set up.*\n.*\/hooks.*\nGemini CLI: set up/)
  expect(stdout).toContain('--approve-tools')
  expect(Object.keys(settings()).sort()).toEqual(['.codex/config.toml', '.codex/hooks.json', '.gemini/settings.json'])
  expect(JSON.stringify(settings())).not.toMatch(/trust|approv/)
  await init(['--remove'])
  expect(settings()).toEqual({})
})

test('says so when it finds no harness', async () => {
  expect((await user().init(['--json'])).json()).toMatchObject({ ok: false, error: 'not_found' })
})

test("--repo changes the repository's settings and not the user's", async () => {
  const { init, settings } = user()
  const root = repository()
  await init(['--repo', ...ALL], join(root, 'src'))
  const files = ['.claude/settings.local.json', '.mcp.json', '.codex/hooks.json', '.gemini/settings.json']
  expect(files.filter((file) => existsSync(join(root, file)))).toEqual(files)
  expect(settings()).toEqual({})
  await init(['--repo', '--remove'], root)
  expect([...files, '.cursor/hooks.json'].filter((file) => existsSync(join(root, file)))).toEqual([])
})

test.each([
  ['.gemini/settings.json', '{\n"a": 1\n"b": 2}', /settings\.json is not valid JSON at line 3/],
  ['.gemini/settings.json', '{"hooks": []}', /"hooks" in .* should hold an object/],
  ['.gemini/settings.json', '{"hooks": {},\n"hooks": {}}', /holds "hooks" a second time at line 2/],
  ['.codex/config.toml', 'a = 1\nb = ', /config\.toml is not valid TOML at line 2/],
  ['.codex/config.toml', 'mcp_servers = { other = { command = "x" } }', /cannot be changed without rewriting/],
])('a file that it cannot merge into is named, and nothing changes (%#)', async (file, text, cause) => {
  const { init, settings } = user({ [file]: text })
  const { code, stderr } = await init(ALL)
  expect([code, stderr]).toEqual([1, expect.stringMatching(cause)])
  expect(settings()).toEqual({ [file]: text })
})

test("keeps a linked file linked, its mode, and the user's additions to our entries", async () => {
  const old = { type: 'command', command: 'signalbox hook gemini || true' }
  const mine = { type: 'command', command: 'mine' }
  const settings = { hooks: { AfterTool: [{ hooks: [old, mine] }] }, mcpServers: { signalbox: { env: { A: '1' } } } }
  const { home, init, json } = user({ 'dotfiles/g.json': JSON.stringify(settings), '.gemini/x': '' })
  chmodSync(join(home, 'dotfiles/g.json'), 0o640)
  symlinkSync(join(home, 'dotfiles/g.json'), join(home, '.gemini/settings.json'))
  await init()
  expect(lstatSync(join(home, '.gemini/settings.json')).isSymbolicLink()).toBe(true)
  expect(statSync(join(home, 'dotfiles/g.json')).mode & 0o777).toBe(0o640)
  expect(json('dotfiles/g.json').hooks.AfterTool).toEqual([{ hooks: [mine] }, expect.anything()])
  expect(json('dotfiles/g.json').mcpServers.signalbox).toMatchObject({ env: { A: '1' }, args: ['mcp'] })
})

test('the commands survive a move of the installation, and block nothing once it is gone', async () => {
  const { home, init, json, read } = user()
  await init(['gemini'])
  const { command } = json('.gemini/settings.json').mcpServers.signalbox
  const env = { HOME: home, PATH: join(home, 'bin') }
  expect(spawnSync(command, ['--version'], { env, encoding: 'utf8' }).stdout.trim()).toBe(VERSION)

  const launcher = '.signalbox/bin/signalbox'
  write(home, launcher, read(launcher).replace(/^entry=.*/m, 'entry=/nonexistent'))
  const hook = json('.gemini/settings.json').hooks.BeforeTool[0].hooks[0].command
  expect(spawnSync('/bin/sh', ['-c', hook], { env, encoding: 'utf8' })).toMatchObject({ status: 0, stdout: '' })

  write(home, 'bin/signalbox', '#!/bin/sh\necho "newer $*"')
  chmodSync(join(home, 'bin/signalbox'), 0o755)
  expect(spawnSync('/bin/sh', ['-c', hook], { env, encoding: 'utf8' }).stdout).toBe('newer hook gemini\n')
})

test("Windows's launcher runs the installation too", () => {
  const launcher = launcherOf(homeAt(scratch()), 'win32')
  writeLauncher(launcher)
  expect(spawnSync('sh', ['-c', `${launcher.line} --version`], { encoding: 'utf8' }).stdout.trim()).toBe(VERSION)
})
