import { refuse } from './refusal.js'

export function encodingOf(bytes: Uint8Array): string {
  const [first, second] = bytes
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return 'utf-16le'
  if ((first === 0xfe && second === 0xff) || (first === 0 && second !== 0)) return 'utf-16be'
  return 'utf-8'
}

/** The text of a file as editors and PowerShell save it: UTF-8 or UTF-16, with or without a byte-order mark. */
export function decodeSavedText(bytes: Uint8Array, name: string): string {
  try {
    return new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes)
  } catch {
    return refuse('incomplete_input', `${name} is neither UTF-8 nor UTF-16 text.`, 'Save it as UTF-8.')
  }
}
