// Runs a piece of work on request: at once while it stays within its share of the main thread, later if not.

import { max, min, now, queueMicrotask, setTimeout } from "../page/natives.js";

const BURST_MS = 30;

export class Job {
  credit = BURST_MS;
  creditedAt = now();
  wanted = false;
  queued = false;
  timed = false;

  /**
   * @param {() => void} work
   * @param {number} share of the time, from 0 to 1
   * @param {number} patience the longest wait in milliseconds, unless the work is slow enough to take thrice its share
   */
  constructor(work, share, patience) {
    this.work = work;
    this.share = share;
    this.patience = patience;
  }

  /** @param {boolean} [urgent] run before anything else can read the page, whatever it costs */
  request(urgent) {
    this.wanted = true;
    this.earn();
    if (urgent || this.credit > 0) {
      if (!this.queued) queueMicrotask(() => this.run("queued"));
      this.queued = true;
    } else this.requestLater(0);
  }

  /** @param {number} delay */
  requestLater(delay) {
    this.wanted = true;
    if (this.timed) return;
    this.timed = true;
    this.earn();
    setTimeout(() => this.run("timed"), max(delay, -this.credit / this.share));
  }

  /** Cancels the debt, because somebody is waiting for the next run. */
  forgive() {
    this.credit = max(this.credit, BURST_MS / 2);
  }

  earn() {
    const time = now();
    this.credit = min(BURST_MS, this.credit + (time - this.creditedAt) * this.share);
    this.creditedAt = time;
  }

  /** @param {"queued" | "timed"} trigger */
  run(trigger) {
    this[trigger] = false;
    if (!this.wanted) return;
    this.wanted = false;
    this.earn();
    try {
      this.work();
    } finally {
      const cost = now() - this.creditedAt;
      this.credit = max(this.credit - cost, -max(this.share * this.patience, cost / 3));
    }
  }
}
