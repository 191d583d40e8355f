// Lines that are logged again and again, which a search passes over so that it stays cheap.

import { escapeRegExp } from '../system/text.ts';

/** Lines are the same if they differ only in their ids. One of the same kind about a job or another platform is not. */
const SAME_LINES_OF_A_FLOOD = 100;
const SAME_LINE_CHARACTERS = 160;
/** Lines that differ in other ways are similar if they have one logger and the same first words. */
const SIMILAR_LINES_OF_A_FLOOD = 5000;
const SIMILAR_MESSAGE_CHARACTERS = 25;

/** A shorter one may be a status, which tells faults apart. */
const ID = /(?<![a-zA-Z\d])(?=[a-zA-Z]{0,40}\d)[a-zA-Z\d]{4,}/g;
const LONG_NUMBER = /\d{4,}/g;
/** No text that is read as Latin-1 holds these marks. */
const [ANY_ID, ANY_SESSION] = ['\u0100', '\u0101'];

export class Floods {
  /** Each matches the lines of one flood, from their level on. */
  readonly sources: string[] = [];
  readonly #counts = new Map<string, number>();
  readonly #id: RegExp;

  /** In a shared gateway's log, an id with letters in it may tell whose line it is. */
  constructor(isShared: boolean) {
    this.#id = isShared ? LONG_NUMBER : ID;
  }

  /** Takes an entry from its level on, read as Latin-1, and tells whether it is the one that makes a flood. */
  count(entry: string): boolean {
    const masked = entry.replace(this.#id, ANY_ID);
    const lineEnd = masked.length > SAME_LINE_CHARACTERS ? '' : '\n';
    if (this.#reaches(masked.slice(0, SAME_LINE_CHARACTERS) + lineEnd, SAME_LINES_OF_A_FLOOD)) return true;
    const inAnySession = masked.replace(/^(\w+ )(?:\[[^\]]*\] )?/, `$1${ANY_SESSION}`);
    const firstWords = inAnySession.slice(0, inAnySession.indexOf(': ') + SIMILAR_MESSAGE_CHARACTERS);
    return this.#reaches(firstWords, SIMILAR_LINES_OF_A_FLOOD);
  }

  #reaches(likeness: string, limit: number): boolean {
    const count = (this.#counts.get(likeness) ?? 0) + 1;
    this.#counts.set(likeness, count);
    if (count === limit) this.sources.push(this.#toSource(likeness));
    return count === limit;
  }

  #toSource(likeness: string): string {
    return escapeRegExp(likeness)
      .replaceAll(ANY_ID, `(?:${this.#id.source})`)
      .replace(ANY_SESSION, /(?:\[[^\]\n]*\] )?/.source);
  }
}
