// Searches a log for the events of log-events.ts, from its end backwards and through its rotated files.

import type { Fleet } from '../fleet/fleet.ts';
import { MIB } from '../fleet/limits.ts';
import { groupBy, remember } from '../system/collections.ts';
import { variableOf } from '../system/processes.ts';
import { hermesHost } from './gateway/host.ts';
import type { HermesHome } from './home.ts';
import { HOME_PATHS } from './layout.ts';
import { LOG_EVENTS, type LogEvent, type LogRow, type LogTopic } from './log-events.ts';
import { Floods } from './log-floods.ts';
import { type LogTail, parseEntry, readTail, zoneShiftOf } from './log.ts';

const LOGS: Record<LogTopic, string> = {
  problems: HOME_PATHS.errorLog,
  warnings: HOME_PATHS.errorLog,
  calls: HOME_PATHS.agentLog,
  tools: HOME_PATHS.agentLog,
  chats: HOME_PATHS.gatewayLog,
  connections: HOME_PATHS.gatewayLog,
};

/** More than Hermes keeps of any log, with its rotated files, unless it is told to. */
const MAX_SEARCHED_BYTES = 32 * MIB;
/** Node allocates a longer string far more slowly. */
const PIECE_BYTES = 127 * 1024;
/** This much of errors.log is searched for every kind of event, however old it is. */
const END_BYTES = 2 * PIECE_BYTES;
const MAX_LINE_BYTES = 20_000;
const TIME_LENGTH = '2026-01-01 00:00:00,000 '.length;
const BYTE_ORDER_MARK = '\xef\xbb\xbf';
const SYSTEM_ZONE_FILE = '/etc/localtime';

/** A search keeps none of the bytes that it reads, so all searches share this. */
const searchBuffer = Buffer.allocUnsafe(PIECE_BYTES);
const topicSources = new Map<string, string>();
const anchoredPatterns = new Map<LogRow, RegExp>();

/** One search of one log. It goes on from where it was whenever it is asked to read further back. */
export class EventLog {
  /** Newest first. */
  readonly events: LogEvent[] = [];
  readonly #floods: Floods;
  #rotation = 0;
  /** The offset in the present file before which nothing has been read. */
  #before?: number;
  #searchedBytes = 0;
  #reachedTime = Infinity;
  #zoneShift?: number;
  /** What the lines of the present file have been so far. */
  #form?: 'entries' | 'other';

  constructor(
    private readonly fleet: Fleet,
    private readonly home: HermesHome,
    private readonly topic: LogTopic,
  ) {
    this.#floods = new Floods(hermesHost(fleet).isShared(home));
  }

  /** The log has lines, and none at its end is an entry of a known form. */
  get isUnrecognised(): boolean {
    return this.#form === 'other';
  }

  /** Reads at least the end of the log, and then on until it has passed the time or has enough. */
  readBackTo(time: number, isEnough: (events: readonly LogEvent[]) => boolean = () => false): readonly LogEvent[] {
    const isDone = (): boolean => this.#reachedTime === -Infinity || this.#searchedBytes >= MAX_SEARCHED_BYTES;
    const hasReadEnd = (): boolean => this.#searchedBytes >= (LOGS[this.topic] === HOME_PATHS.errorLog ? END_BYTES : 1);
    const hasEnough = (): boolean => this.#reachedTime < time || this.isUnrecognised || isEnough(this.events);
    while (!isDone() && !(hasReadEnd() && hasEnough())) this.#readPiece();
    return this.events;
  }

  #readPiece(): void {
    const name = this.#rotation === 0 ? LOGS[this.topic] : `${LOGS[this.topic]}.${this.#rotation}`;
    const options = { before: this.#before, into: searchBuffer };
    const piece = this.home.has(name)
      ? this.home.attempt(name, (path) => readTail(path, PIECE_BYTES, options))
      : undefined;
    if (piece) this.#search(piece, this.home.pathOf(name));
    // Between a rotation and the next line, there may be no present file.
    else if (this.#rotation > 0) this.#reachedTime = -Infinity;
    this.#before = piece && !piece.isWholeFile ? piece.start : undefined;
    if (this.#before === undefined) this.#rotation++;
  }

  #search(piece: LogTail, path: string): void {
    const text = piece.bytes.toString('latin1');
    const firstTime = firstTimeIn(text);
    const isAtEnd = this.#searchedBytes < END_BYTES;
    if (this.#rotation === 0 && this.#form !== 'entries' && /\S/.test(text))
      this.#form = firstTime ? 'entries' : 'other';
    this.#searchedBytes += piece.isWholeFile ? text.length : PIECE_BYTES;
    if (!firstTime) return;
    this.#zoneShift ??= mayLogInOtherZone(this.fleet, this.home) ? zoneShiftOf(piece) : 0;
    this.#reachedTime = firstTime + this.#zoneShift;

    let starts = this.#findLines(text, isAtEnd);
    for (let start = starts.pop(); start !== undefined; start = starts.pop()) {
      const end = Math.min(text.indexOf('\n', start), start + MAX_LINE_BYTES);
      const event = toEvent(this.topic, piece.bytes.toString('utf8', start, end), path);
      if (!event) continue;
      event.time += this.#zoneShift;
      this.events.push(event);
      const beginsFlood = this.topic === 'problems' && this.#floods.count(text.slice(start + TIME_LENGTH, end));
      if (beginsFlood) starts = this.#findLines(text.slice(0, start), isAtEnd);
    }
  }

  /** Where the lines begin that may be events. Of each flood only the first counts, which dates it. */
  #findLines(text: string, isAtEnd: boolean): number[] {
    const { sources } = this.#floods;
    const notFlooding = sources.length > 0 ? `(?!${sources.join('|')})` : '';
    const others = lineStarts(text, `${notFlooding}(?:${sourceOfTopic(this.topic, isAtEnd)})`);
    const firsts = sources.flatMap((source) => lineStarts(text, source).next().value ?? []);
    return [...new Set([...firsts, ...others])].sort((a, b) => a - b);
  }
}

/** The one search of this look at the host. */
export function eventLog(fleet: Fleet, home: HermesHome, topic: LogTopic): EventLog {
  return remember(fleet.onceFor(home, newSearches), topic, () => new EventLog(fleet, home, topic));
}

function newSearches(): Map<LogTopic, EventLog> {
  return new Map();
}

function firstTimeIn(text: string): number | undefined {
  for (const start of lineStarts(text, '')) {
    const entry = parseEntry(text.slice(start, text.indexOf('\n', start)));
    if (entry) return entry.time;
  }
  return undefined;
}

/** Of the lines that match the source from their level on. */
function* lineStarts(text: string, source: string): Generator<number, undefined> {
  // A search that begins at the milliseconds is three times as fast as one that begins at the start of each line.
  const filter = new RegExp(`,\\d\\d\\d ${source}`, 'gm');
  for (let match = filter.exec(text); match; match = filter.exec(text)) {
    const start = match.index + ',000 '.length - TIME_LENGTH;
    const isLineStart = start === 0 || text[start - 1] === '\n' || text.slice(0, start) === BYTE_ORDER_MARK;
    if (isLineStart) yield start;
    // A pattern may have run on into the next lines.
    filter.lastIndex = match.index + 1;
  }
}

/** One pattern, made of the rows' own, that passes over the other lines before they are decoded. */
function sourceOfTopic(topic: LogTopic, isAtEnd: boolean): string {
  const rows = (): LogRow[] => LOG_EVENTS[topic].filter(({ recentOnly }) => isAtEnd || !recentOnly);
  return remember(topicSources, `${topic} ${isAtEnd}`, () => sourceMatching(rows()));
}

/** It matches the lines of these rows, from their level on. */
function sourceMatching(rows: readonly LogRow[]): string {
  const loggerOf = ({ logger }: LogRow): string => (logger ? `(?=[^ ]*?(?:${logger.source}))` : '');
  const afterLevel = (some: readonly LogRow[]): string => {
    const byLogger = [...groupBy(some, loggerOf)].map(([logger, alike]) => {
      const sources = alike.map(({ pattern }) => pattern.source.replace(/\(\?<\w+>/g, '(?:'));
      return `${logger}[^ :]+?: (?:${sources.join('|')})`;
    });
    return ` (?:\\[[^\\]\\n]*\\] |(?!\\[))(?:${byLogger.join('|') || '(?!)'})`;
  };
  const ofAnyLevel = rows.filter(({ errorsOnly }) => !errorsOnly);
  return `(?:INFO|WARNING)${afterLevel(ofAnyLevel)}|(?:ERROR|CRITICAL)${afterLevel(rows)}`;
}

function toEvent(topic: LogTopic, line: string, path: string): LogEvent | undefined {
  const entry = parseEntry(line);
  if (!entry) return undefined;
  const { time, level, session, text } = entry;
  const logger = text.slice(0, text.indexOf(': '));
  const message = text.slice(logger.length + 2);
  const isError = level === 'ERROR' || level === 'CRITICAL';
  for (const row of LOG_EVENTS[topic]) {
    if ((row.errorsOnly && !isError) || row.logger?.test(logger) === false) continue;
    const match = remember(anchoredPatterns, row, () => new RegExp(`^(?:${row.pattern.source})`)).exec(message);
    if (!match) continue;
    const { groups = {} } = match;
    const platform =
      groups.platform ?? /^\[(\w+)\] /.exec(message)?.[1]?.toLowerCase() ?? row.logger?.exec(logger)?.[0];
    return { kind: row.kind, time, path, logger, message, ...groups, platform, session: session ?? groups.session };
  }
  return undefined;
}

export function mayLogInOtherZone(fleet: Fleet, home: HermesHome): boolean {
  if (fleet.once(isOutsideSystemZone)) return true;
  const serving = hermesHost(fleet).serving(home);
  if (serving.kind !== 'live') return false;
  const { pid, isInContainer } = serving.process;
  return isInContainer || variableOf(pid, 'TZ') !== undefined;
}

/** A TZ in the operator's shell moves pj's clock, and not that of a service. */
function isOutsideSystemZone({ env, files, now }: Fleet): boolean {
  if (env.TZ === undefined) return false;
  const linkedZone = files.linkTarget(SYSTEM_ZONE_FILE)?.split('zoneinfo/')[1];
  const timeZone = files.exists(SYSTEM_ZONE_FILE) ? linkedZone : 'UTC';
  if (timeZone === undefined) return true;
  if (timeZone.replace('Etc/', '') === env.TZ) return false;
  try {
    return now.toLocaleString('sv-SE', { timeZone }) !== now.toLocaleString('sv-SE');
  } catch {
    // Node does not know every zone that the system does.
    return true;
  }
}
