/** Who may be named as paying an agent, in the order of the conduct extension's own list. */
export const PAID_BY = ['buyer', 'seller', 'referral', 'advertising', 'subscription', 'public', 'other'] as const
