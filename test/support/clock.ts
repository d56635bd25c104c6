import { onTestFinished, vi } from 'vitest'

/** Moves the clock of every box in this process for the rest of the test. Timers keep real time. */
export function travel({ hours = 0, minutes = 0 }) {
  const before = vi.isMockFunction(Date.now) ? Date.now.getMockImplementation() : Date.now
  const clock = vi.spyOn(Date, 'now').mockImplementation(() => before() + (hours * 60 + minutes) * 60_000)
  onTestFinished(() => clock.mockRestore())
}
