// Reads processes from Linux's /proc, and starts none.

import { type BigIntStats, readdirSync, readFileSync, readlinkSync, statSync } from 'node:fs';
import { groupBy } from './collections.ts';
import type { LockListing, ProcessInfo, ProcessReader } from './processes.ts';

/** A process that only waits for a lock has `->` before FLOCK. */
const HELD_FLOCK = /^\d+: FLOCK +\w+ +WRITE +(\d+) +(\w+:\w+):(\d+) /gm;

export const procReader: ProcessReader = {
  info,
  commandLine: (pid) => readProc(pid, 'cmdline').split('\0').filter(Boolean),
  assignments: (pid) => readProc(pid, 'environ').split('\0'),
  pids,
  openFiles: () => pids().flatMap((pid) => descriptorPaths(pid).map((link) => ({ pid, path: linkTarget(link) }))),
  locks,
};

/** The names of the control groups that hold a process, outermost first. None if it has ended. */
export function controlGroupOf(pid: number): string[] {
  const lines = readProc(pid, 'cgroup').split('\n');
  const line =
    lines.find((one) => one.startsWith('0::') && one !== '0::/') ?? lines.find((one) => one.includes(':name=systemd:'));
  return line?.split('/').slice(1) ?? [];
}

/** How much a process has read so far, from files, pipes and sockets. Nothing where the system does not tell. */
export function bytesReadBy(pid: number): number | undefined {
  const [, count] = /^rchar: (\d+)/m.exec(readProc(pid, 'io')) ?? [];
  return count === undefined ? undefined : Number(count);
}

/** A file in /proc/PID. Empty if the process has ended or is another user's, and on a system without /proc. */
function readProc(pid: number, file: string): string {
  return readIfAllowed(`/proc/${pid}/${file}`) ?? '';
}

function info(pid: number): ProcessInfo | undefined {
  const stat = readProc(pid, 'stat');
  // The second field is the program's name in brackets, which may itself hold spaces and brackets.
  const [state, parent, ...rest] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  const start = rest[17];
  if (!start || state === 'Z') return undefined;
  return { parent: Number(parent), startTicks: Number(start), isStopped: state === 'T' };
}

function pids(): number[] {
  return readdirSync('/proc').map(Number).filter(Number.isInteger);
}

function locks(): LockListing | undefined {
  const listing = readIfAllowed('/proc/locks');
  if (listing === undefined) return undefined;
  const held = [...listing.matchAll(HELD_FLOCK)].map(([, pid, device, inode]) => ({ pid: Number(pid), device, inode }));
  const byInode = groupBy(held, ({ inode }) => inode);
  return (_path, file) => {
    const candidates = byInode.get(`${file.ino}`) ?? [];
    // On btrfs and overlayfs, stat names another device than the listing does.
    return candidates.find(({ pid, device }) => device === deviceName(file.dev) || mayHaveOpen(pid, file))?.pid;
  };
}

/** As `major:minor` in hexadecimal. */
function deviceName(device: bigint): string {
  const major = (device >> 8n) & 0xfffn;
  const minor = (device & 0xffn) | ((device >> 12n) & 0xfff00n);
  return [major, minor].map((number) => number.toString(16).padStart(2, '0')).join(':');
}

/** Another user's open files cannot be listed, so there the inode's number has to do. */
function mayHaveOpen(pid: number, file: BigIntStats): boolean {
  try {
    return readdirSync(`/proc/${pid}/fd`).some((descriptor) => {
      const open = statSync(`/proc/${pid}/fd/${descriptor}`, { bigint: true, throwIfNoEntry: false });
      return open?.dev === file.dev && open.ino === file.ino;
    });
  } catch {
    return true;
  }
}

function descriptorPaths(pid: number): string[] {
  try {
    return readdirSync(`/proc/${pid}/fd`).map((descriptor) => `/proc/${pid}/fd/${descriptor}`);
  } catch {
    return [];
  }
}

function linkTarget(path: string): string {
  try {
    return readlinkSync(path);
  } catch {
    return '';
  }
}

function readIfAllowed(path: string): string | undefined {
  try {
    return readFileSync(path, { encoding: 'utf8' });
  } catch {
    return undefined;
  }
}
