// Finds the memory that has long differed from the index. It starts no process, as status does this for every agent.

import { createHash } from 'node:crypto';
import { existsSync, readdirSync, type Stats, statSync } from 'node:fs';
import { HOME_PATHS, MIB } from '#shared';
import { CORE_MEMORY, isInSkills, isNote, kindOf } from './file-kinds.ts';
import { bytesIfReadable, textIfReadable } from './read-files.ts';
import type { TrackedFile } from './git-index.ts';
import type { HeartbeatRecord } from './heartbeat/record.ts';
import type { IgnoreRules } from './ignore-rules.ts';
import { pointerTo } from './lfs.ts';

const BEHIND_AFTER_MS = 2 * 3600_000;
/** Longer than one run of git takes. */
const SAME_RUN_MS = 60_000;
const MAX_HASHED_BYTES = 32 * MIB;

export interface UnsavedFile {
  path: string;
  /** It has differed from the backup at least since then. */
  since: number;
}

interface Runtime {
  root: string;
  gitDir: string;
  rules: IgnoreRules;
  record: HeartbeatRecord;
  now: Date;
}

export class UnsavedMemory {
  /** Whatever changed before this should have been saved. */
  readonly deadline: number;
  readonly #isCheckpointRecent: boolean;
  readonly #leftOut: Set<string>;
  readonly #lockedAt: number;
  #gitTimes?: GitTimes;

  constructor(private readonly runtime: Runtime) {
    const { checkpoint } = runtime.record;
    this.deadline = runtime.now.getTime() - BEHIND_AFTER_MS;
    this.#isCheckpointRecent = checkpoint?.ok === true && Date.parse(checkpoint.at) > this.deadline;
    this.#leftOut = new Set(checkpoint?.left_out.map(({ path }) => path));
    this.#lockedAt = statIfReadable(`${runtime.gitDir}/index.lock`)?.mtimeMs ?? Infinity;
  }

  /** The files that have changed or appeared, and that git has not even staged. */
  onDisk(tracked: readonly TrackedFile[]): UnsavedFile[] {
    const unsaved: UnsavedFile[] = [];
    for (const file of tracked) {
      const stats = file.mode.startsWith('100') ? this.#statIfWatched(file.path) : undefined;
      if (stats && !isAsGitSawIt(file, stats)) {
        unsaved.push(...this.#ifOverdue(file.path, stats).filter(() => this.#differs(file, stats)));
      }
    }
    const trackedPaths = new Set(tracked.map(({ path }) => path));
    const untracked = CORE_MEMORY.flatMap((path) => this.#untrackedAt(path, trackedPaths));
    return [...unsaved, ...untracked];
  }

  /** Those of these paths, all known to differ from the backup, that a checkpoint should have saved by now. */
  overdue(paths: readonly string[], { areStaged = false } = {}): UnsavedFile[] {
    return paths.flatMap((path) => {
      const stats = this.#statIfWatched(path);
      return stats ? this.#ifOverdue(path, stats, areStaged) : [];
    });
  }

  #ifOverdue(path: string, stats: Stats, isStaged = false): UnsavedFile[] {
    // A file that is rewritten often is always young, so its age alone would never tell.
    const since = Math.min(this.#changedAt(path, stats), this.#lastCheckpointAt(path, isStaged));
    return since < this.deadline ? [{ path, since }] : [];
  }

  /** When a checkpoint last worked for this file, whether pj or a script took it. */
  #lastCheckpointAt(path: string, isStaged: boolean): number {
    const { checkpoint } = this.runtime.record;
    const isLeftOut = this.#leftOut.has(path);
    const byPj = checkpoint?.ok && !isLeftOut ? Date.parse(checkpoint.at) : 0;
    if (byPj > this.deadline) return byPj;
    const { committedAt, idleRunAt } = (this.#gitTimes ??= readGitTimes(this.runtime.gitDir));
    const hasFailed = isStaged || isLeftOut || checkpoint?.ok === false;
    return Math.max(byPj, committedAt, hasFailed ? 0 : idleRunAt);
  }

  #isWatched(path: string): boolean {
    // There may be a thousand files of skills, and a recent checkpoint has saved them.
    if (this.#isCheckpointRecent && isInSkills(path)) return false;
    // `runtime.left-out` names these already. Only for notes is that warning too little.
    if (this.#leftOut.has(path) && !isNote(path) && path !== HOME_PATHS.memories) return false;
    return kindOf(path) === 'memory';
  }

  #statIfWatched(path: string): Stats | undefined {
    const stats = this.#isWatched(path) ? statIfReadable(`${this.runtime.root}/${path}`) : undefined;
    return stats?.isFile() ? stats : undefined;
  }

  #changedAt(path: string, { mtimeMs, ctimeMs }: Stats): number {
    // Hermes copies its bundled skills with their old dates.
    const writtenAt = isInSkills(path) ? Math.max(mtimeMs, ctimeMs) : mtimeMs;
    // Nothing has been saved since git left its lock behind, however busy the agent is.
    return Math.min(writtenAt, this.#lockedAt);
  }

  #differs({ path, blob, seen }: TrackedFile, { size }: Stats): boolean {
    const content = bytesIfReadable(`${this.runtime.root}/${path}`, MAX_HASHED_BYTES);
    if (!content) return seen !== undefined && seen.size !== size;
    const algorithm = blob.length === 40 ? 'sha1' : 'sha256';
    const isBlob = (stored: Buffer): boolean =>
      createHash(algorithm).update(`blob ${stored.length}\0`).update(stored).digest('hex') === blob;
    // Git may store a file with other line endings, or as a pointer into LFS.
    const withPlainNewlines = (): Buffer => Buffer.from(content.toString('latin1').replaceAll('\r\n', '\n'), 'latin1');
    return !isBlob(content) && !isBlob(withPlainNewlines()) && !isBlob(Buffer.from(pointerTo(content)));
  }

  #untrackedAt(path: string, tracked: ReadonlySet<string>): UnsavedFile[] {
    const { root, rules } = this.runtime;
    // A tracked link in place of `memories` saves none of what it leads to.
    if ((tracked.has(path) && path !== HOME_PATHS.memories) || !this.#isWatched(path)) return [];
    const stats = statIfReadable(`${root}/${path}`);
    if (!stats) return [];
    if (!stats.isDirectory()) {
      const overdue = stats.isFile() && stats.size > 0 ? this.#ifOverdue(path, stats) : [];
      return overdue.length > 0 && !rules.keepOut(path) ? overdue : [];
    }
    const isBelowTop = path.includes('/');
    if (isBelowTop && (rules.keepOut(`${path}/`) || existsSync(`${root}/${path}/.git`))) return [];
    return namesIn(`${root}/${path}`).flatMap((name) => this.#untrackedAt(`${path}/${name}`, tracked));
  }
}

function isAsGitSawIt({ seen }: TrackedFile, { size, mtimeMs }: Stats): boolean {
  return seen?.size === size && Math.abs(seen.mtimeMs - mtimeMs) < 1;
}

interface GitTimes {
  /** When HEAD last moved. */
  committedAt: number;
  /** When a script last found nothing to commit, or 0. */
  idleRunAt: number;
}

/** `git add` touches the git folder even with nothing to add. A script that gives up resets, which the reflog shows. */
function readGitTimes(gitDir: string): GitTimes {
  const modifiedAt = (path: string): number => statIfReadable(`${gitDir}/${path}`)?.mtimeMs ?? 0;
  const entries = [...(textIfReadable(`${gitDir}/logs/HEAD`) ?? '').matchAll(/^(\w+) (\w+) .*> (\d+) [+-]\d{4}/gm)];
  const seconds = entries.findLast(([, from, to]) => from !== to)?.[3];
  const touchedAt = modifiedAt('.');
  return {
    committedAt: seconds ? Number(seconds) * 1000 : modifiedAt('index'),
    idleRunAt: touchedAt > modifiedAt('logs/HEAD') + SAME_RUN_MS ? touchedAt : 0,
  };
}

function statIfReadable(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** Links are passed over, as they may lead anywhere. */
function namesIn(folder: string): string[] {
  try {
    const entries = readdirSync(folder, { withFileTypes: true });
    return entries.filter((entry) => !entry.isSymbolicLink()).map(({ name }) => name);
  } catch {
    return [];
  }
}
