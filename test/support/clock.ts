import { onTestFinished, vi } from 'vitest'

const realNow = Date.now
let offset = 0

/** Moves the clock of every box in this process for the rest of the test. Timers keep real time. */
export function travel({ hours = 0, minutes = 0 }) {
  offset += (hours * 60 + minutes) * 60_000
  const clock = vi.spyOn(Date, 'now').mockImplementation(() => realNow() + offset)
  onTestFinished(() => {
    offset = 0
    clock.mockRestore()
  })
}
