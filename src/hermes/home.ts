import { isUtf8 } from 'node:buffer';
import type { HostFiles } from '../fleet/host-files.ts';
import { MIB } from '../fleet/limits.ts';
import { remember } from '../system/collections.ts';
import { BadFile, type FileProblem } from '../system/errors.ts';
import { tryParseJson } from '../system/text.ts';
import { MINUTE } from '../system/time.ts';

export const MAX_STATE_FILE_BYTES = 16 * MIB;
/** A file that does not parse and is younger than this may be in the middle of being written. */
const REWRITE_GRACE_MS = MINUTE;

/** One look at a Hermes home. Reading never throws: what cannot be read counts as absent, and is noted in `problems`. */
export class HermesHome {
  /** By the file's name. */
  readonly problems = new Map<string, FileProblem>();
  /** A path that is built anew has to be hashed anew at each look-up. */
  readonly #paths = new Map<string, string>();
  readonly #answers = new Map<unknown, unknown>();

  constructor(
    readonly files: HostFiles,
    readonly path: string,
  ) {}

  /** Computes something once for this look at the home. */
  once<Value>(compute: (home: HermesHome) => Value): Value {
    return remember(this.#answers, compute, () => compute(this)) as Value;
  }

  /** A folder that cannot be looked at is not gone. */
  get isGone(): boolean {
    return !this.has('.') && !this.problems.has('.');
  }

  pathOf(name: string): string {
    return remember(this.#paths, name, () => `${this.path}/${name}`);
  }

  /** Nothing if the file is absent. */
  modifiedAt(name: string): number | undefined {
    return this.attempt(name, (path) => this.files.stat(path)?.mtimeMs);
  }

  has(name: string): boolean {
    return this.modifiedAt(name) !== undefined;
  }

  text(name: string): string | undefined {
    return this.attempt(name, (path) => this.files.text(path, MAX_STATE_FILE_BYTES))?.replace(/^\ufeff/, '');
  }

  /** Hermes refuses such a file, where pj only sees a replacement character. */
  firstLineThatIsNotUtf8(name: string): number | undefined {
    const text = this.text(name) ?? '';
    const undecoded = text.indexOf('\ufffd');
    if (undecoded < 0) return undefined;
    const bytes = this.attempt(name, (path) => this.files.bytes(path, MAX_STATE_FILE_BYTES));
    return !bytes || isUtf8(bytes) ? undefined : text.slice(0, undecoded).split('\n').length;
  }

  json(name: string): unknown {
    const text = this.text(name);
    if (text === undefined) return undefined;
    const data = tryParseJson(text);
    if (data !== undefined) return data;
    const isSettled = Date.now() - (this.modifiedAt(name) ?? 0) > REWRITE_GRACE_MS;
    if (isSettled) this.problems.set(name, { path: this.pathOf(name), message: 'is not JSON' });
    return undefined;
  }

  attempt<Value>(name: string, read: (path: string) => Value): Value | undefined {
    const path = this.pathOf(name);
    try {
      return read(path);
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if (error instanceof BadFile) this.problems.set(name, error.problem);
      else if (code === undefined) throw error;
      else if (code !== 'ENOENT' && code !== 'ENOTDIR')
        this.problems.set(name, { path, message: `cannot be read: ${code}` });
      return undefined;
    }
  }
}
