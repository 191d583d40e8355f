import { join } from 'node:path';
import type { Host } from 'pjangler';
import { escapeRegExp, otherCommandLines } from '#shared';
import type { Settings } from '../settings.ts';
import type { SentinelState } from './state-file.ts';

export interface Decision {
  decision: 'skip:blocker-cooldown' | 'skip:active-worker' | 'skip:cooldown' | 'run:full';
  why: string;
}

const BLOCKED_STATUSES = ['blocked', 'stalled', 'error'];
const BUSY_STATUSES = ['active', 'delegated', 'working'];
const CLOCK_SKEW_SECONDS = 60;

/** Whether a full pass, which costs model calls, is worth running now. The first rule that fits decides. */
export function decide(state: SentinelState, settings: Settings, host: Host): Decision {
  const { now } = host;
  const status = typeof state.status === 'string' ? state.status.trim().toLowerCase() : '';
  const sincePass = secondsSince(state.last_full_run_epoch ?? state.last_full_run_started_at, now);
  const lastPass = sincePass === Infinity ? 'no pass is on record' : `the last pass was ${sincePass} s ago`;
  const blockedAt =
    state.last_full_run_epoch || state.last_full_run_started_at || state.last_runner_completed_at || state.updated_at;
  if (
    BLOCKED_STATUSES.includes(status) &&
    secondsSince(blockedAt, now) < settings.number('SENTINEL_BLOCKED_FULL_RUN_COOLDOWN_SECONDS', 900)
  )
    return { decision: 'skip:blocker-cooldown', why: `the status is ${status}, and ${lastPass}` };

  const signsOfLife = [state.last_activity_at || state.updated_at, terminalLogTime(host, state.session)];
  const idle = Math.min(...signsOfLife.map((time) => secondsSince(time, now)));
  const isRecent = idle <= settings.number('SENTINEL_ACTIVE_MAX_IDLE_SECONDS', 600);
  const workerNames = [state.session, state.worktree].filter((name) => typeof name === 'string');
  if (BUSY_STATUSES.includes(status) && isRecent && isNamedByAProcess(workerNames))
    return { decision: 'skip:active-worker', why: `a worker is running, and was active ${idle} s ago` };

  const isCoolingDown = sincePass < settings.number('SENTINEL_FULL_RUN_COOLDOWN_SECONDS', 300);
  return { decision: isCoolingDown ? 'skip:cooldown' : 'run:full', why: lastPass };
}

/** The role template runs each worker in a zellij session. */
function terminalLogTime(host: Host, session: unknown): number | undefined {
  if (typeof session !== 'string' || !session) return undefined;
  const log = host.files.stat(join(host.expand('~/.local/state/zellij/sessions'), session, 'zellij.log'));
  return log && log.mtimeMs / 1000;
}

/** From epoch seconds or an ISO time. One in the future counts as never, or it would silence the sentinel until then. */
function secondsSince(time: unknown, now: Date): number {
  if (typeof time !== 'number' && typeof time !== 'string') return Infinity;
  const seconds = now.getTime() / 1000 - (Number(time) || Date.parse(String(time)) / 1000);
  return seconds >= -CLOCK_SKEW_SECONDS ? Math.max(0, Math.floor(seconds)) : Infinity;
}

/** Whether another live process has one of these in its command line, as a whole word or a whole part of a path. */
function isNamedByAProcess(names: readonly string[]): boolean {
  const bareNames = names.map((name) => name.trim().replace(/\/$/, '')).filter(Boolean);
  if (bareNames.length === 0) return false;
  const pattern = new RegExp(`(?<![\\w-])(?:${bareNames.map(escapeRegExp).join('|')})(?![\\w-])`);
  return otherCommandLines().some((commandLine) => pattern.test(commandLine));
}
