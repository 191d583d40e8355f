// Lines that are logged again and again, which a search passes over so that it stays cheap.

/** A line with the same session and beginning. One of the same kind about another chat, job or platform is another. */
const SAME_LINES_OF_A_FLOOD = 100;
const SAME_LINE_CHARACTERS = 160;
/** Lines that each hold an id of their own are alike only in their logger and first words. */
const SIMILAR_LINES_OF_A_FLOOD = 5000;
const SIMILAR_MESSAGE_CHARACTERS = 25;
const ANY_SESSION = /(?:\[[^\]\n]*\] )?/.source;

export class Floods {
  /** Each matches the lines of one flood, from their level on. */
  readonly sources: string[] = [];
  readonly #counts = new Map<string, number>();

  /** Takes a line from its level on, and tells whether it is the one that makes a flood. */
  count(line: string): boolean {
    const [, level = '', session = '', text = ''] = /^(\w+ )(\[[^\]]*\] )?(.*)/.exec(line) ?? [];
    const lineEnd = text.length > SAME_LINE_CHARACTERS ? '' : '$';
    const same = level + sourceLike(session + text.slice(0, SAME_LINE_CHARACTERS)) + lineEnd;
    const firstWords = text.slice(0, text.indexOf(': ') + SIMILAR_MESSAGE_CHARACTERS);
    const similar = level + ANY_SESSION + sourceLike(firstWords);
    return this.#reaches(same, SAME_LINES_OF_A_FLOOD) || this.#reaches(similar, SIMILAR_LINES_OF_A_FLOOD);
  }

  #reaches(source: string, limit: number): boolean {
    const count = (this.#counts.get(source) ?? 0) + 1;
    this.#counts.set(source, count);
    if (count === limit) this.sources.push(source);
    return count === limit;
  }
}

/** It matches this text with any long numbers, such as times. A short one may be a status, which tells faults apart. */
function sourceLike(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&').replace(/\d{4,}/g, '\\d+');
}
