import { Argument, type Command } from 'commander'
import { HARNESSES, type Harness } from '../../harness/event.js'
import { runHook, waitForWake } from '../../harness/hook-client.js'

export function register(program: Command): void {
  program
    .command('hook')
    .description("answer a coding harness's hook, read from standard input (`init` sets this up)")
    .addArgument(new Argument('<harness>', 'the one that calls').choices(HARNESSES))
    .option('--wait', 'wait until the idle session has mail, then exit 2 to wake it')
    .action((harness: Harness, { wait }: { wait?: boolean }) => (wait ? waitForWake(harness) : runHook(harness)))
}
