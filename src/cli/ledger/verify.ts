import { existsSync } from 'node:fs'
import { buffer } from 'node:stream/consumers'
import type { Command } from 'commander'
import { decodeSavedText } from '../../core/saved-text.js'
import { ourAdapter } from '../../ledger/adapter.js'
import { looksLikeProof } from '../../ledger/anchor/timestamp.js'
import { asWritten, RECEIPT_HEADER } from '../../ledger/proof/formats.js'
import { parseAdapter } from '../../ledger/verify/adapter.js'
import type { Bytes } from '../../ledger/verify/lines.js'
import { verifyReceipt } from '../../ledger/verify/receipt.js'
import { type VerifyOptions, verifyLog } from '../../ledger/verify/verify.js'
import { print } from '../output.js'
import { describeLog, describeReceipt } from './describe.js'
import { besideExport, readCheckpoint, readJsonObject, readKey, streamFile } from './files.js'
import { type HeaderFlags, verifyTimestamp, withHeaderOptions } from './timestamp.js'

interface LogFlags {
  readonly adapter?: string
  readonly checkpoint?: string
  readonly key?: string
  readonly policies?: string
}

/** A file beside the log is used unasked only where it cannot make a check easier, so the adapter never is. */
export async function optionsFor(file: string, flags: LogFlags): Promise<VerifyOptions> {
  const beside = besideExport(file)
  const policies = flags.policies ?? (existsSync(beside.policies) ? beside.policies : undefined)
  const key = flags.key === undefined ? undefined : await readKey(flags.key)
  const checkpoint = flags.checkpoint ?? (key && beside.checkpoint)
  return {
    adapter: parseAdapter(flags.adapter === undefined ? ourAdapter() : await readJsonObject(flags.adapter)),
    policies: policies === undefined ? undefined : await readJsonObject(policies),
    held: checkpoint === undefined ? undefined : { checkpoint: await readCheckpoint(checkpoint), key },
  }
}

/** Reads the start of a file without using it up, since a pipe cannot be opened twice. */
async function peek(file: string): Promise<{ start: Buffer; whole: AsyncIterable<Buffer> }> {
  const chunks = streamFile(file)
  const start: Buffer = (await chunks.next()).value ?? Buffer.alloc(0)
  const whole = async function* (): AsyncGenerator<Buffer> {
    try {
      yield start
      yield* chunks
    } finally {
      await chunks.return(undefined)
    }
  }
  return { start, whole: whole() }
}

/** Allows for a byte-order mark, and for the zero bytes of UTF-16. */
function looksLikeReceipt(start: Buffer): boolean {
  return start
    .toString('latin1', 0, 64)
    .replace(/[^ -~]/g, '')
    .startsWith(RECEIPT_HEADER)
}

async function verifyExport(command: Command, file: string, bytes: Bytes, flags: LogFlags): Promise<void> {
  const report = await verifyLog(bytes, await optionsFor(file, flags))
  print(command, report, describeLog(file, report))
}

export function addVerify(ledger: Command): void {
  withHeaderOptions(ledger.command('verify'))
    .description('check an export, a receipt or a timestamp proof, with no box')
    .argument('<file>', 'an export (.jsonl), a receipt (.tlog-proof) or a timestamp proof (.ots)')
    .option('--checkpoint <file>', 'a checkpoint that you kept, to show a rewrite or a cut')
    .option('--key <vkey>', "the log's verifier key, or a file that holds it")
    .option('--adapter <file>', "the VLC-1 adapter of a window, or of another producer's log")
    .option('--policies <file>', 'the policies to replay verdicts with (default: the file beside the export)')
    .action(async (file: string, flags: LogFlags & HeaderFlags, command: Command) => {
      const { start, whole } = await peek(file)
      if (looksLikeProof(start)) return verifyTimestamp(command, file, await buffer(whole), flags)
      if (!looksLikeReceipt(start)) return verifyExport(command, file, whole, flags)
      if (flags.checkpoint !== undefined) command.error('error: a receipt holds its own checkpoint, so pass only --key')
      const text = asWritten(decodeSavedText(await buffer(whole), file))
      const report = verifyReceipt(text, flags.key === undefined ? undefined : await readKey(flags.key))
      print(command, report, describeReceipt(file, report))
    })
}
