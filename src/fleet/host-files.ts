import * as fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { remember } from '../system/collections.ts';
import { BadFile, errorCode } from '../system/errors.ts';
import { LIMITS, MIB } from './limits.ts';

/** The part of `fs.Stats` that checks need. Keeping whole ones for a large fleet costs too much memory. */
export interface FileInfo {
  type: 'file' | 'directory' | 'link' | 'special';
  mode: number;
  size: number;
  uid: number;
  gid: number;
  mtimeMs: number;
}

/** All that is known of one path. In a large fleet each look-up by a path is costly, so a read makes only one. */
interface Entry {
  info?: FileInfo;
  text?: string;
  bytes?: Buffer;
}

const { S_IFREG, S_IFDIR, S_IFLNK } = fs.constants;
const TYPES: Record<number, FileInfo['type']> = { [S_IFREG]: 'file', [S_IFDIR]: 'directory', [S_IFLNK]: 'link' };
/** Node is slow to turn the short form, `'utf8'`, into this. */
export const AS_TEXT = { encoding: 'utf8' } as const;
const ABSENT = new Set(['ENOENT', 'ENOTDIR', 'ELOOP', 'ENAMETOOLONG', 'ERR_INVALID_ARG_VALUE']);

/**
 * One read-only look at the file system. Each answer is fetched once and kept, so that every probe and the plan
 * see the same bytes. What is absent gives `undefined`; what is there but cannot be read throws `BadFile`.
 */
export class HostFiles {
  readonly #entries = new Map<string, Entry>();
  readonly #realPaths = new Map<string, string>();
  readonly #listings = new Map<string, string[]>();

  /** A new look, which remembers nothing of this one. An effect reads through it for what is true now. */
  afresh(): HostFiles {
    return new HostFiles();
  }

  /** The entry itself, even if it is a link. */
  lstat(path: string): FileInfo | undefined {
    return this.#entry(path).info;
  }

  /** What the path leads to. */
  stat(path: string): FileInfo | undefined {
    const entry = this.lstat(path);
    if (entry?.type !== 'link') return entry;
    const target = this.lstat(this.realPath(path));
    return target?.type === 'link' ? undefined : target;
  }

  exists(path: string): boolean {
    return this.stat(path) !== undefined;
  }

  isDirectory(path: string): boolean {
    return this.stat(path)?.type === 'directory';
  }

  isExecutable(path: string): boolean {
    try {
      const info = this.stat(path);
      return info?.type === 'file' && (info.mode & 0o111) !== 0;
    } catch (error) {
      // A folder on PATH may be closed to this user, who then cannot run what is in it.
      if (error instanceof BadFile) return false;
      throw error;
    }
  }

  linkTarget(path: string): string | undefined {
    return this.lstat(path)?.type === 'link' ? attempt(path, () => fs.readlinkSync(path)) : undefined;
  }

  /** The path with its links resolved, as far as it exists. */
  realPath(path: string): string {
    return remember(this.#realPaths, path, () => {
      return attempt(path, () => fs.realpathSync.native(path)) ?? join(this.realPath(dirname(path)), basename(path));
    });
  }

  samePath(a: string, b: string): boolean {
    return a === b || this.realPath(a) === this.realPath(b);
  }

  /** The sorted names in a directory; none if it is absent. */
  list(path: string): string[] {
    return remember(this.#listings, path, () => attempt(path, () => fs.readdirSync(path))?.sort() ?? []);
  }

  bytes(path: string, maxBytes?: number): Buffer | undefined {
    const file = this.#fileWithin(path, maxBytes);
    if (!file) return undefined;
    // Text with no replacement character in it was decoded without loss.
    if (file.text?.includes('\ufffd') === false) file.bytes ??= Buffer.from(file.text);
    return (file.bytes ??= attempt(path, () => fs.readFileSync(path)));
  }

  /** The text as it is on disk, with any BOM and CRLF, so that offsets into it are offsets for a splice. */
  text(path: string, maxBytes?: number): string | undefined {
    const file = this.#fileWithin(path, maxBytes);
    return file && (file.text ??= file.bytes?.toString() ?? attempt(path, () => fs.readFileSync(path, AS_TEXT)));
  }

  /** For a reader of many files that should not all be kept. */
  textIfRead(path: string): string | undefined {
    return this.#entries.get(path)?.text;
  }

  #entry(path: string): Entry {
    return remember(this.#entries, path, () => {
      const stats = attempt(path, () => fs.lstatSync(path, { throwIfNoEntry: false }));
      return { info: stats && infoOf(stats), text: undefined, bytes: undefined };
    });
  }

  /** Nothing if it is absent. Each reader's limit holds, even if another with a higher one has read the file. */
  #fileWithin(path: string, maxBytes: number = LIMITS.manifestBytes): Entry | undefined {
    const entry = this.#entry(path);
    const info = entry.info?.type === 'link' ? this.stat(path) : entry.info;
    if (!info) return undefined;
    if (info.type !== 'file') {
      const found = info.type === 'directory' ? 'a directory' : 'a FIFO, socket or device';
      throw new BadFile({ path, message: `is ${found}, not a regular file` });
    }
    if (info.size > maxBytes) {
      const limit = maxBytes >= MIB ? `${maxBytes / MIB} MiB` : `${maxBytes / 1024} KiB`;
      throw new BadFile({ path, message: `has ${info.size} bytes, over the limit of ${limit}` });
    }
    return entry;
  }
}

function attempt<T>(path: string, read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    const code = errorCode(error) ?? 'unknown error';
    if (ABSENT.has(code)) return undefined;
    throw new BadFile({ path, message: `cannot be read: ${code === 'EACCES' ? 'permission denied' : code}` });
  }
}

function infoOf(stats: fs.Stats): FileInfo {
  const type = TYPES[stats.mode & fs.constants.S_IFMT] ?? 'special';
  return { type, mode: stats.mode & 0o7777, size: stats.size, uid: stats.uid, gid: stats.gid, mtimeMs: stats.mtimeMs };
}
