import { createHash } from 'node:crypto';
import { quote as quoteForShell } from 'shlex';

/** As in "1 file" and "2 files". */
export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** As in "a, b and 3 more". */
export function firstFew(names: readonly string[], most = 5): string {
  const more = names.length - most;
  return `${names.slice(0, most).join(', ')}${more > 0 ? ` and ${more} more` : ''}`;
}

/** In hexadecimal. */
export function sha256(content: string | Uint8Array): string {
  return createHash('sha256').update(content).digest('hex');
}

/** Nothing if the text is not JSON. The parser's own error may quote the text, and a secret with it. */
export function tryParseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Whether text is a day that the calendar has, written as YYYY-MM-DD. */
export function isDate(text: string): boolean {
  return /^\d{4}-\d\d-\d\d$/.test(text) && new Date(text).toJSON()?.startsWith(text) === true;
}

/** What would end a line, or the backticks around a hint's command. A class such as `\p{Cc}` is slow to load. */
// eslint-disable-next-line no-control-regex -- finding them is the point
const BREAKS_A_HINT = /[\x00-\x1f\x7f-\x9f\u2028\u2029`]/;

/** A name from the host as one word of a command in a hint. It stays on one line, and a shell reads it as it was. */
export function quote(name: string): string {
  if (!BREAKS_A_HINT.test(name)) return quoteForShell(name);
  const inOctal = (byte: number): string => `\\${byte.toString(8).padStart(3, '0')}`;
  const unsafe = new RegExp(`${BREAKS_A_HINT.source}|['\\\\]`, 'g');
  const escaped = name.replace(unsafe, (one) => [...Buffer.from(one)].map(inOctal).join(''));
  return `$'${escaped}'`;
}

/** `RegExp.escape`, which Node 20 lacks. */
export function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}
