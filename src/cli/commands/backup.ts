import type { Command } from 'commander'
import { homeAt } from '../../core/home.js'
import { databaseOption } from '../options.js'
import { print } from '../output.js'

export function register(program: Command): void {
  program
    .command('backup')
    .description('copy the whole database into one SQLite file, while the box runs')
    .argument('[file]', 'a new file (default: signalbox-TIME.db)')
    .addOption(databaseOption('copy this PostgreSQL database instead of the embedded one'))
    .action(async (given: string | undefined, { database }: { database?: string }, command: Command) => {
      const file = given ?? `signalbox-${new Date().toISOString().replace(/[-:]|\.\d+/g, '')}.db`
      const { copyDatabase } = await import('../../store/copy.js')
      const rows = await copyDatabase(database ?? homeAt().database, file)
      print(command, { file, rows }, [
        `Wrote ${file}, with ${rows.messages} messages and ${rows.ledger} ledger records.`,
        "It holds message text and the box's keys, so keep it private.",
      ])
    })
}
