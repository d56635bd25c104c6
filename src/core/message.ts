import { z } from 'zod'
import { addressSchema, idSchema, label, nameSchema, pathSchema } from './identifiers.js'
import { LIMITS } from './limits.js'
import { REFUSAL_KINDS } from './refusal.js'

export const AGENT_KINDS = ['broadcast', 'broadcast_end', 'message', 'reply', 'ack', 'note'] as const
export const BOX_KINDS = ['receipt', 'notice'] as const
export const DECISIONS = ['adjust', 'todo', 'wait', 'ignore'] as const
export const SCOPES = ['note', 'decision'] as const
export const DELIVERY_STATES = ['queued', 'held', 'delivered', 'answered', 'expired', 'withheld', 'dropped'] as const

export type MessageKind = (typeof AGENT_KINDS)[number] | (typeof BOX_KINDS)[number]
export type Decision = (typeof DECISIONS)[number]
export type DeliveryState = (typeof DELIVERY_STATES)[number]

export const textSchema = z.string().refine((text) => !/\p{Cs}/u.test(text), 'holds half of a surrogate pair')
export const filesSchema = z.array(pathSchema).max(LIMITS.files)

export const workSchema = z.object({
  repo: label(LIMITS.refLength).optional(),
  branch: label(LIMITS.refLength).optional(),
  /** An opaque id of the working tree. */
  tree: idSchema.optional(),
  /** Relative to the repository's root, newest first. */
  files: filesSchema.optional(),
  /** Those of `files` that are uncertain, old or committed: peers get a notice about them, never a denial. */
  soft: filesSchema.optional(),
  pr: label(LIMITS.nameLength).optional(),
  card: label(LIMITS.nameLength).optional(),
})
export type Work = z.infer<typeof workSchema>

export const agentSchema = z.object({
  id: addressSchema,
  handle: label(LIMITS.idLength),
  hostId: nameSchema,
  sessionId: addressSchema,
  profile: nameSchema,
})
export type Agent = z.infer<typeof agentSchema>

/** What a sender writes. The box adds the time and the sender. */
export const draftSchema = z.object({
  messageId: idSchema.optional(),
  kind: z.enum(AGENT_KINDS).optional(),
  contextId: idSchema.optional(),
  referenceMessageId: idSchema.optional(),
  to: addressSchema.optional(),
  work: workSchema.optional(),
  parts: z
    .array(z.object({ text: textSchema }))
    .max(LIMITS.parts)
    .optional(),
  decision: z.enum(DECISIONS).optional(),
  scope: z.enum(SCOPES).optional(),
  context: textSchema.optional(),
})
export type Draft = z.infer<typeof draftSchema>

/** Why a message is held, or was not delivered. */
export const DELIVERY_REASONS = [
  'screen',
  'loop',
  'held_remotely',
  'person',
  'unwakeable',
  'canceled',
  ...REFUSAL_KINDS,
] as const
export type DeliveryReason = (typeof DELIVERY_REASONS)[number]

export interface Delivery {
  readonly state: DeliveryState
  readonly reason?: DeliveryReason
  /** In fixed words, what a sender should know of its recipient, such as that it cannot be woken. */
  readonly note?: string
}

export interface Screening {
  readonly verdict: 'flag' | 'hold'
  readonly reasons: readonly string[]
}

/** What a box tells an agent. It is stored as facts and put into words by the box that hands it over. */
export type Notice =
  | { readonly code: 'released' | 'todo'; readonly peer: string; readonly files: readonly string[] }
  | { readonly code: 'loop_stopped'; readonly peer: string }
  | ({ readonly code: 'delivery'; readonly peer: string; readonly messageId: string } & Delivery)

export interface Message {
  readonly messageId: string
  readonly kind: MessageKind
  /** By the clock of the sender's box. Nothing is ordered by it. */
  readonly ts: number
  readonly contextId: string
  readonly referenceMessageId?: string
  /** The recipient's full id. */
  readonly to?: string
  readonly toHandle?: string
  readonly agent: Agent
  readonly work?: Work
  /** Empty where the text is held by the screen or has been erased. */
  readonly parts: readonly { readonly text: string }[]
  readonly decision?: Decision
  readonly scope?: (typeof SCOPES)[number]
  readonly context?: string
  readonly delivery?: Delivery
  readonly screen?: Screening
  readonly notice?: Notice
  /** What a receipt reports of the message that it refers to. */
  readonly receipt?: Delivery
  readonly erased?: true
}
