// In lower case, as Node presents incoming headers.

/** Signed proof of one running call. An agent forwards it to act for the same user. */
export const CALL_HEADER = 'signalbox-call'
/** Tells an upstream which hosted session a call belongs to. */
export const SESSION_HEADER = 'signalbox-session'
/** Tells an upstream whom a call is for: an opaque id that is the same at every agent and hop. */
export const SUBJECT_HEADER = 'signalbox-subject'
