import { z } from 'zod'

export const addressRangeSchema = z.union(
  [z.cidrv4(), z.cidrv6(), z.ipv4(), z.ipv6()],
  'must be an address or a range such as 10.0.0.0/8',
)

/** A URL that the operator wrote. A secret belongs in the environment, since a URL is shown in errors. */
export const httpUrlSchema = z
  .url({ protocol: /^https?$/, error: 'must be an http or https URL', abort: true })
  .refine((url) => !new URL(url).username && !new URL(url).password, 'may hold no user name or password')

export const outboundKeys = {
  /** `allow` lists the private ranges that a stranger's URL may lead to. */
  outbound: z.strictObject({ allow: z.array(addressRangeSchema).default([]) }).prefault({}),
}
