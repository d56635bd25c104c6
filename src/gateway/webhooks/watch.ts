import { setTimeout as sleep } from 'node:timers/promises'
import { HOUR, SECOND } from '../../core/limits.js'
import { causeOf } from '../../core/refusal.js'
import { OutboundError, outbound } from '../../guard/outbound.js'
import { failedWith } from '../a2a/errors.js'
import { legacyTask } from '../a2a/legacy-write.js'
import { isRunning, type StreamEvent, statusOf } from '../a2a/model.js'
import { advanceTask, findTask } from '../records/tasks.js'
import type { Route } from '../route.js'
import type { Surroundings } from '../surroundings.js'
import { type Registration, webhooksOf } from './configs.js'

const FIRST_PAUSE_MS = 200
const LONGEST_PAUSE_MS = 5 * SECOND
const RETRY_AFTER_MS = [SECOND, 5 * SECOND]
/** How long an agent may be away before its task is given up. */
const PATIENCE_MS = HOUR

/** Follows one task until it ends or pauses, and posts what happens to its webhooks, in order. */
export class Watch {
  private settled = false
  private snapshot = ''

  /** @param name this spell of watching, which ends when the task's record names another */
  constructor(
    private readonly around: Surroundings,
    private readonly route: Route,
    private readonly taskId: string,
    private readonly name: string,
    private readonly signal: AbortSignal,
  ) {}

  async run(): Promise<void> {
    let heardAt = Date.now()
    for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(pause * 1.5, LONGEST_PAUSE_MS)) {
      try {
        if ((await this.webhooks()).length === 0) return
        // A task that has ended refuses a subscription, and so does an agent that cannot stream.
        await this.listen().catch(() => {})
        if (!this.settled) await this.pass({ task: await this.route.task('get', { id: this.taskId }) })
        if (this.settled) return
        heardAt = Date.now()
      } catch (thrown) {
        if (failedWith(thrown, 'TASK_NOT_FOUND') || Date.now() - heardAt > PATIENCE_MS) return this.warn(thrown)
      }
      await sleep(pause, undefined, { signal: this.signal })
    }
  }

  private async listen(): Promise<void> {
    for await (const event of this.route.subscribe({ id: this.taskId })) {
      await this.pass(event)
      if (this.settled) return
    }
  }

  /** Read before every post, so that deleting a webhook ends its deliveries. */
  private async webhooks(): Promise<Registration[]> {
    this.signal.throwIfAborted()
    const { session } = this.route
    const { store } = this.around.services
    const record = await findTask(store, session.agent, session.user, this.taskId)
    return record?.watch === this.name ? webhooksOf(store, session, this.taskId) : []
  }

  private async pass(event: StreamEvent): Promise<void> {
    const snapshot = event.task ? JSON.stringify(event.task) : ''
    if (snapshot && snapshot === this.snapshot) return
    const webhooks = await this.webhooks()
    const status = statusOf(event)
    if (status) await this.around.commit((commit) => advanceTask(commit, this.route.session, this.taskId, status))
    // A 0.3 webhook gets the whole task each time.
    const wantsTask = webhooks.some(({ version }) => version === '0.3')
    const task = wantsTask ? (event.task ?? (await this.route.task('get', { id: this.taskId }))) : undefined
    await Promise.all(
      webhooks.map((each) => this.deliver(each, task && each.version === '0.3' ? legacyTask(task) : event)),
    )
    this.snapshot = snapshot
    this.settled = webhooks.length === 0 || (status !== undefined && !isRunning(status.state))
  }

  private async deliver({ webhook, version }: Registration, body: object): Promise<void> {
    const { url, token, authentication } = webhook
    const headers = {
      'content-type': version === '1.0' ? 'application/a2a+json' : 'application/json',
      ...(token && { 'x-a2a-notification-token': token }),
      ...(authentication?.credentials && { authorization: `${authentication.scheme} ${authentication.credentials}` }),
    }
    for (const retryAfter of [...RETRY_AFTER_MS, undefined]) {
      const { allow } = this.around.services.config().outbound
      const request = { method: 'POST', headers, body: JSON.stringify(body), allow, signal: this.signal } as const
      const answer = await outbound(url, request).then(
        ({ status }) => status,
        (thrown: OutboundError) => thrown,
      )
      const unanswered = answer instanceof OutboundError
      if (!unanswered && answer < 300) return
      const mayPass = unanswered
        ? ['dns', 'network', 'timeout', 'aborted'].includes(answer.failure)
        : answer >= 500 || answer === 429
      if (!mayPass || retryAfter === undefined) return this.warn(unanswered ? answer : `it answered HTTP ${answer}`)
      await sleep(retryAfter, undefined, { signal: this.signal })
      if (!(await this.webhooks()).some((each) => each.webhook.id === webhook.id)) return
    }
  }

  private warn(thrown: unknown): void {
    const { agent, id: session } = this.route.session
    this.around.services.log.warn({ agent, session, cause: causeOf(thrown) }, 'a webhook was not delivered')
  }
}
