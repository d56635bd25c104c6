import type { Command } from 'commander'
import type { Agent } from '../../core/message.js'
import { ask } from '../connect.js'
import { timeOf } from '../lines.js'
import { print, table } from '../output.js'

export function register(program: Command): void {
  const loops = program.command('loops').description('list and reset the exchanges that ran past their budget')

  loops
    .command('list', { isDefault: true })
    .description('list the pairs of agents that were stopped')
    .action(async (_options, command: Command) => {
      const listed = await ask<{ loops: { agents: Agent[]; stoppedAt: number }[] }>({ path: '/v1/loops' })
      const rows = listed.loops.map(({ agents, stoppedAt }) => [
        ...agents.map(({ handle }) => handle),
        timeOf(stoppedAt),
      ])
      print(command, listed, rows.length > 0 ? table([['AGENT', 'PEER', 'STOPPED'], ...rows]) : 'No loop is stopped.')
    })

  loops
    .command('reset')
    .description('give a pair a new budget, and release what was held')
    .argument('<agent>', 'a handle or an id')
    .argument('[peer]', "the other one; without it, all of the agent's stopped exchanges")
    .action(async (agent: string, peer: string | undefined, _options, command: Command) => {
      const reply = await ask<{ reset: number }>({ path: '/v1/loops/reset', body: { agent, peer } })
      print(command, reply, `Exchanges reset: ${reply.reset}.`)
    })
}
