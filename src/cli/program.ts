import { existsSync, readdirSync } from 'node:fs'
import { Command, CommanderError } from 'commander'
import { causeOf, Refused, refusal } from '../core/refusal.js'
import { VERSION } from '../core/version.js'
import { EXIT, printRefusal } from './output.js'

/** Each file in commands/ adds the command that it is named for. */
interface CommandModule {
  register(program: Command): void
}

const COMMANDS = new URL('./commands/', import.meta.url)

/** Loads only the command that was asked for, so that each starts quickly and needs only its own libraries. */
async function loadCommands(name: string): Promise<CommandModule[]> {
  const known = /^[a-z]+$/.test(name) && existsSync(new URL(`${name}.js`, COMMANDS))
  const files = known ? [`${name}.js`] : readdirSync(COMMANDS).filter((file) => file.endsWith('.js'))
  return Promise.all(files.map((file) => import(new URL(file, COMMANDS).href)))
}

export async function main(args: readonly string[]): Promise<void> {
  const json = args.includes('--json')
  const program = new Command('signalbox')
    .description('A self-hosted hub for AI agents that work together.')
    .version(VERSION)
    .option('--json', 'print the result as JSON')
    .configureHelp({ showGlobalOptions: true })
    .showHelpAfterError('Add --help for the usage.')
    .exitOverride()
  try {
    for (const module of await loadCommands(args.find((arg) => !arg.startsWith('-')) ?? '')) module.register(program)
    await program.parseAsync(args, { from: 'user' })
  } catch (thrown) {
    process.exitCode = report(thrown, json)
  }
}

function report(thrown: unknown, json: boolean): number {
  if (thrown instanceof CommanderError) {
    if (thrown.exitCode === 0) return EXIT.ok
    // Commander has already told a person, on standard error.
    if (json) printRefusal(refusal('incomplete_input', thrown.message, 'Add --help for the usage.'), true)
    return EXIT.wrongCall
  }
  const unexpected = refusal('internal', causeOf(thrown), 'Remove that cause and run the command again.')
  printRefusal(thrown instanceof Refused ? thrown.refusal : unexpected, json)
  return EXIT.refused
}
