// Prints docs/cli.md from the built commands' own help.
import { Command } from 'commander'
import { addCommands } from '../dist/cli/program.js'

const program = new Command('signalbox')
await addCommands(program)

const help = program.createHelp()
const cell = (text) => text.replaceAll('|', '\\|').replaceAll('<', '\\<').replaceAll('\n', ' ')
const code = (text) => `\`${text.replaceAll('|', '\\|')}\``

function rowsOf(command, path) {
  const name = [...path, command.name()]
  const terms = command.registeredArguments.map((given) => {
    const term = `${given.argChoices?.join('|') ?? given.name().toUpperCase()}${given.variadic ? '…' : ''}`
    return given.required ? term : `[${term}]`
  })
  const options = command.options.filter(({ hidden }) => !hidden)
  return [
    `| **${code([...name, ...terms].join(' '))}** | ${cell(command.description())} |`,
    ...options.map((option) => `| &emsp;${code(option.flags)} | ${cell(help.optionDescription(option))} |`),
    ...command.commands.flatMap((child) => rowsOf(child, name)),
  ]
}

console.log(`# Command line

Every command takes \`--json\` and \`--help\`. It exits 0 on success, 1 on a refusal or a failed check, and 2 on a wrong call.
Commands talk to the box of \`SIGNALBOX_HOME\`, and start it if need be, or to \`SIGNALBOX_URL\` with \`SIGNALBOX_TOKEN\`.

<!-- Generated: node scripts/cli-reference.js > docs/cli.md -->

| \`signalbox …\` | |
|---|---|
${program.commands.flatMap((command) => rowsOf(command, [])).join('\n')}`)
