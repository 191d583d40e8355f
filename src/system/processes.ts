// What the host's processes are doing, on Linux and on macOS.

import { type BigIntStats, statSync } from 'node:fs';
import { uptime } from 'node:os';
import { procReader } from './proc-reader.ts';
import { macWakeTime, psReader } from './ps-reader.ts';

export interface ProcessInfo {
  parent: number;
  /**
   * In hundredths of a second, as Hermes counts them: since boot with /proc, and since the epoch without. With the pid,
   * it tells a process from a later one of the same number.
   */
  startTicks: number;
  /** By a signal such as SIGSTOP. */
  isStopped: boolean;
}

export interface OpenFile {
  pid: number;
  path: string;
}

/** Gives the process that holds the file's exclusive flock. */
export type LockListing = (path: string, file: BigIntStats) => number | undefined;

/** It tells nothing of a process that has ended. It throws if it cannot look at all. */
export interface ProcessReader {
  info(pid: number): ProcessInfo | undefined;
  commandLine(pid: number): string[];
  /** As `NAME=value`. */
  assignments(pid: number): string[];
  pids(): number[];
  openFiles(): OpenFile[];
  locks(): LockListing | undefined;
}

const TICK_MS = 10;
/** No host has been up for these 31 years, and no process started within them of the epoch. */
const FIRST_TICK_SINCE_EPOCH = 1e11;
/** `ps` gives whole seconds, and the start that Hermes works out on macOS drifts by one more. */
const START_SLACK_MS = 2500;

function reader(): ProcessReader {
  return process.platform === 'linux' && process.env.PJ_PROCESS_READER !== 'ps' ? procReader : psReader;
}

/** Nothing for a process that has ended, even if it is yet to be reaped. */
export function processInfo(pid: number): ProcessInfo | undefined {
  return reader().info(pid);
}

/** The process itself, its parent, and so on. */
export function ancestry(pid: number): number[] {
  const info = pid > 0 ? processInfo(pid) : undefined;
  return info ? [pid, ...ancestry(info.parent)] : [];
}

/** In milliseconds since the epoch. */
export function startTimeOf({ startTicks }: Pick<ProcessInfo, 'startTicks'>): number {
  return Math.round((isSinceBoot(startTicks) ? bootTime() : 0) + startTicks * TICK_MS);
}

/** `ps` rounds a start down, which would make a process seem older than what happened just before it. */
export function latestStartTimeOf(info: ProcessInfo): number {
  return startTimeOf(info) + (isSinceBoot(info.startTicks) ? 0 : START_SLACK_MS);
}

/** Whether two values of `startTicks` can be those of one process. */
export function isSameStart(a: number, b: number): boolean {
  if (isSinceBoot(a) && isSinceBoot(b)) return a === b;
  return Math.abs(startTimeOf({ startTicks: a }) - startTimeOf({ startTicks: b })) <= START_SLACK_MS;
}

function isSinceBoot(ticks: number): boolean {
  return ticks < FIRST_TICK_SINCE_EPOCH;
}

/** In milliseconds since the epoch. */
export function bootTime(): number {
  return Date.now() - uptime() * 1000;
}

let wake: { at: number; askedAt: number } | undefined;

/** When the host last woke from sleep, in milliseconds since the epoch. 0 if it never slept, and on Linux. */
export function wakeTime(): number {
  if (process.platform !== 'darwin') return 0;
  if (!wake || Math.abs(Date.now() - wake.askedAt) > 1000) wake = { at: macWakeTime(), askedAt: Date.now() };
  return wake.at;
}

/** The program and its arguments. Without /proc, an argument that holds spaces comes as several. */
export function commandLineOf(pid: number): string[] {
  return reader().commandLine(pid);
}

/** The command line of every process but this one, with spaces between its arguments. */
export function otherCommandLines(): string[] {
  const others = reader()
    .pids()
    .filter((pid) => pid !== process.pid);
  return others.map((pid) => commandLineOf(pid).join(' '));
}

/** The variables that the process was started with. None for another user's process. */
export function variablesOf(pid: number): Map<string, string> {
  const variables = new Map<string, string>();
  for (const assignment of reader().assignments(pid)) {
    const nameEnd = assignment.indexOf('=');
    if (nameEnd > 0) variables.set(assignment.slice(0, nameEnd), assignment.slice(nameEnd + 1));
  }
  return variables;
}

export function variableOf(pid: number, name: string): string | undefined {
  const assignments = reader().assignments(pid);
  return assignments.findLast((one) => one.startsWith(`${name}=`))?.slice(name.length + 1);
}

/** Another process that has one of these files open, among those that this user can see. Give real paths. */
export function findOpenFile(paths: readonly string[]): OpenFile | undefined {
  if (paths.length === 0) return undefined;
  const wanted = new Set(paths);
  const files = reader().openFiles();
  return files.find(({ pid, path }) => pid !== process.pid && wanted.has(path));
}

/** Who holds the host's lock files. No lock is taken to find out, for a gateway that starts just then would give up. */
export class FileLocks {
  readonly #listing = reader().locks();
  /** False where the kernel does not list its locks. */
  readonly areVisible = this.#listing !== undefined;

  /** The pid of the process that holds the file's lock. Throws if the file cannot be looked at. */
  holderOf(path: string): number | undefined {
    const file = statSync(path, { bigint: true, throwIfNoEntry: false });
    return file && this.#listing?.(path, file);
  }
}
