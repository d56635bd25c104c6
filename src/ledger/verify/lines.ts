import { isUtf8 } from 'node:buffer'
import { encodingOf } from '../../core/saved-text.js'

export type Bytes = AsyncIterable<Uint8Array> | Iterable<Uint8Array>

/** A line's text, or why it has none. */
export type Line = string | { readonly unreadable: string }

const LF = 0x0a
const CR = 0x0d
const MAX_LINE_BYTES = 4 << 20
const UTF8_MARK = Buffer.from('\ufeff')
const UTF16_MARKS = [0xfffe, 0xfeff]

/** Streams the lines of a log, undoing what an editor or a shell may have done on saving it, and noting that. */
export class SavedLines {
  readonly resaved = new Set<'a byte-order mark' | 'UTF-16' | 'other line ends'>()

  constructor(private readonly source: Bytes) {}

  /** Lines come in batches, because a promise for each would cost more than checking it. */
  async *batches(): AsyncGenerator<Line[]> {
    let rest = Buffer.alloc(0)
    for await (const chunk of this.utf8()) {
      const bytes = Buffer.concat([rest, chunk])
      const end = Math.max(bytes.lastIndexOf(LF), bytes.lastIndexOf(CR)) + 1
      if (end > 0) yield this.split(bytes.subarray(0, end - 1))
      if (bytes[end - 1] === CR) this.resaved.add('other line ends')
      rest = bytes.subarray(end)
      if (rest.length > MAX_LINE_BYTES) return yield [{ unreadable: `is longer than ${MAX_LINE_BYTES >> 20} MiB` }]
    }
    if (rest.length === 0) return
    this.resaved.add('other line ends')
    yield this.split(rest)
  }

  private split(bytes: Buffer): Line[] {
    if (!isUtf8(bytes)) {
      // Latin-1 keeps every byte, so the bad line can be found among the good.
      const lines = this.splitText(bytes.toString('latin1')).map((line) => Buffer.from(line, 'latin1'))
      return lines.map((line) => (isUtf8(line) ? line.toString() : { unreadable: 'is not valid UTF-8' }))
    }
    return this.splitText(bytes.toString())
  }

  private splitText(text: string): string[] {
    const lines = text.split('\n')
    if (!text.includes('\r') && !lines.includes('')) return lines
    this.resaved.add('other line ends')
    return text.split(/[\r\n]/).filter((line) => line !== '')
  }

  private async *utf8(): AsyncGenerator<Uint8Array> {
    let start: Buffer | undefined = Buffer.alloc(0)
    let decoder: InstanceType<typeof TextDecoder> | undefined
    for await (let chunk of this.source) {
      if (start) {
        const head: Buffer = Buffer.concat([start, chunk])
        start = head.length < 3 ? head : undefined
        if (start) continue
        const encoding = encodingOf(head)
        const hasUtf8Mark = UTF8_MARK.equals(head.subarray(0, UTF8_MARK.length))
        if (hasUtf8Mark || UTF16_MARKS.includes(head.readUInt16BE())) this.resaved.add('a byte-order mark')
        // A decoder drops its own mark.
        decoder = encoding === 'utf-8' ? undefined : new TextDecoder(encoding)
        if (decoder) this.resaved.add('UTF-16')
        chunk = hasUtf8Mark ? head.subarray(UTF8_MARK.length) : head
      }
      yield decoder ? Buffer.from(decoder.decode(chunk, { stream: true })) : chunk
    }
    yield start ?? Buffer.from(decoder?.decode() ?? '')
  }
}
