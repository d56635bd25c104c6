import { Argument, type Command } from 'commander'
import type { Sent } from '../../client/replies.js'
import { DECISIONS } from '../../core/message.js'
import { ask } from '../connect.js'
import { sentLine } from '../lines.js'
import { print } from '../output.js'

export function register(program: Command): void {
  program
    .command('ack')
    .description('answer a message with a decision')
    .argument('<id>', "the message's id")
    .addArgument(new Argument('<decision>', 'what you will do').choices(DECISIONS))
    .argument('[text...]', 'anything to add')
    .action(async (messageId: string, decision: string, words: string[], _options, command: Command) => {
      const sent = await ask<Sent>({
        path: '/v1/ack',
        body: { messageId, decision, text: words.join(' ') || undefined },
      })
      print(command, sent, sentLine(sent))
    })
}
