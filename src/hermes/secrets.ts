// The credentials that this host holds. They are secrets wherever they turn up, whatever their shape. Files are
// searched and not parsed, so that a comment and a damaged file give up their credentials too.

import { unescape } from 'node:querystring';
import type { Fleet } from '../fleet/fleet.ts';
import type { Host } from '../fleet/host.ts';
import { groupBy } from '../system/collections.ts';
import { BadFile } from '../system/errors.ts';
import { isSecretFile } from '../system/secret-files.ts';
import { isPlaceholder } from '../system/secret-shapes.ts';
import { containsToken, isSecretName, REDACTED, scrub, scrubData } from '../system/secrets.ts';
import { escapeRegExp } from '../system/text.ts';
import { MAX_STATE_FILE_BYTES } from './home.ts';
import { HOME_PATHS } from './layout.ts';

type NamedValue = [name: string, value: string];

/** A shorter value could be an ordinary word. */
const MIN_WORD_LENGTH = 16;
const MIN_PASSWORD_LENGTH = 8;

const SECRET_WORD = /(?:^|_)(?:tokens?|secrets?|passwords?|pass|pat|pwd|credentials?|cookies?|webhook)(?:_|$)/i;
const KEY_WORD = /(?:^|_)(?:keys?|auth)(?:_|$)/i;
/** Such a setting says something about a credential, and does not hold it. */
const DESCRIBES_SECRET =
  /(?:_(?:file|path|dir|name|id|env|type|mode|method|model|host|port|user|endpoint|at|fingerprint)|public_key|(?<!webhook)_ur[il])$/i;
const PATH_OR_REFERENCE = /^(?:[~.]{0,2}\/[\w.-]+\/[\w./-]*$|~\/|op:\/\/|\$\{|\$[A-Z_]+(?:\/|$)|\$\()/;
const URL_PASSWORD = /:\/\/[^\s/@:]*:([^\s/]+)@/g;
const AUTHORIZATION_SCHEME = /^(?:Bearer|Basic|Token|Bot) +/i;

/** As Hermes reads a line, which is not as a shell does: `$` and `&` are part of the value. */
const DOTENV_LINE =
  /^[ \t#]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*(?:"(.*)"|'(.*)'|(?![ \t]|(?<=[ \t])#)(.*?))(?:[ \t]+#.*)?[ \t]*$/gm;
const COMMENT = /(?:^|[ \t])#.*/gm;

/** The name of what may be a credential, as a key of YAML or JSON, a flag, or a parameter of a URL. */
const SETTING_NAME = /(?<![\w-])[\w-]{0,60}(?:key|token|secret|pass|auth|pat|pwd|credential|cookie|webhook)[\w-]{0,30}/;
const ASSIGNMENT = /["']?[ \t]*[:=](?:[ \t]*(?:&\w+|[>|][-+]?))?/;
/** What stands between a flag and its argument, in a command line or a list. */
const AFTER_FLAG = /(?<=--[\w-]{1,60})["']?,?/;
/** It is not the next key, and it ends before the next parameter of a URL. */
const BARE_SCALAR = /(?:(?:Bearer|Basic|Token|Bot) +)?(?![\w-]{1,90}:\s|['[{#-])(?:(?!&\w{1,90}=)[^\s"]){1,8000}/;
const SCALAR = new RegExp(`"[^"\\n]*"|'[^'\\n]*'|${BARE_SCALAR.source}`);
const LIST = /\[[^[\]]*\]/;
const LIST_ITEMS = new RegExp(`(?:\\s*- +(?:${SCALAR.source}))+`);
const SETTING = new RegExp(
  `(${SETTING_NAME.source})(?:${ASSIGNMENT.source}|${AFTER_FLAG.source})` +
    `(${LIST_ITEMS.source}|\\s*(?:${LIST.source}|${SCALAR.source}))`,
  'gi',
);
const SCALARS = new RegExp(SCALAR, 'g');

const MCP_SERVERS = /^mcp_servers:.*(?:[\r\n]+[ \t#].*)*/m;
const LONG_WORD = /(?<![\w-])[\w-]{16,500}/g;
/** Letters and digits by turns, as in no word, date or name of a model. */
const LOOKS_RANDOM = /(?=[a-z\d]{12})(?:[a-z]+\d+){3}/i;

export class KnownSecrets {
  /** Each list has the longest first, so that no value is left half hidden by a part of it. */
  readonly #valuesByStart: Map<string, string[]>;
  /** One search for the starts of all values, since a large fleet has thousands. */
  readonly #starts: RegExp;

  /** A value must have at least eight characters. */
  constructor(values: Iterable<string>) {
    const longestFirst = [...new Set(values)].sort((a, b) => b.length - a.length);
    this.#valuesByStart = groupBy(longestFirst, (value) => value.slice(0, MIN_PASSWORD_LENGTH));
    const starts = [...this.#valuesByStart.keys()].map(escapeRegExp);
    this.#starts = new RegExp(starts.join('|') || '(?!)', 'g');
  }

  /** Whether the text holds one of the values, or anything shaped like a token. */
  foundIn(text: string): boolean {
    return containsToken(text) || this.#nextValue(text, 0) !== undefined;
  }

  /** Like `scrub`, and the values are hidden too. */
  scrub(text: string): string {
    let [shown, from] = ['', 0];
    for (let found = this.#nextValue(text, 0); found; found = this.#nextValue(text, from)) {
      shown += text.slice(from, found.start) + REDACTED;
      from = found.end;
    }
    return scrub(shown + text.slice(from));
  }

  /** A copy of JSON data with every string scrubbed. */
  scrubData<Data>(data: Data): Data {
    return scrubData(data, (text) => this.scrub(text));
  }

  #nextValue(text: string, from: number): { start: number; end: number } | undefined {
    const starts = this.#starts;
    starts.lastIndex = from;
    for (let match = starts.exec(text); match; match = starts.exec(text)) {
      const { index } = match;
      const value = this.#valuesByStart.get(match[0])?.find((one) => text.startsWith(one, index));
      if (value) return { start: index, end: index + value.length };
      starts.lastIndex = index + 1;
    }
    return undefined;
  }
}

/** The credentials of every home on the host, since a shared gateway logs one profile's errors in another's files. */
export function knownSecrets(fleet: Fleet, otherHomes: readonly string[] = []): KnownSecrets {
  const homes = fleet.once(allHomes);
  const unlisted = otherHomes.filter((home) => !homes.has(home));
  return unlisted.length === 0 ? fleet.once(secretsOfFleet) : secretsIn(fleet, [...homes, ...unlisted]);
}

/** Whether a config holds a credential itself, and not only the name of a variable or a mention in a comment. */
export function configHoldsCredential(host: Host, path: string): boolean {
  const settings = readableText(host, path).replace(COMMENT, '');
  return containsToken(settings) || credentialsInSettings(settings).length > 0;
}

function secretsOfFleet(fleet: Fleet): KnownSecrets {
  return secretsIn(fleet, [...fleet.once(allHomes)]);
}

function secretsIn(host: Host, homes: readonly string[]): KnownSecrets {
  const inHomes = homes.flatMap((home) => host.onceFor(home, credentialsInHome));
  const values = [...credentialsInEnvFile(host, host.paths.fleetEnv), ...inHomes];
  // An error often quotes a URL, in which a credential is escaped.
  return new KnownSecrets(values.flatMap((value) => [value, value.replace(/[:/+=@]/g, encodeURIComponent)]));
}

/** A folder that is no agent, such as the copy of a profile, counts too. */
function allHomes(fleet: Fleet): Set<string> {
  const { fleetHome, profiles } = fleet.paths;
  const agentHomes = fleet.allAgents.flatMap(({ memoryDirs }) => memoryDirs);
  const listedProfiles = new Set(fleet.allAgents.map(({ profileDir }) => profileDir));
  return new Set([fleetHome, ...agentHomes, ...pathsIn(fleet, profiles).filter((path) => !listedProfiles.has(path))]);
}

function credentialsInHome(host: Host, home: string): string[] {
  return pathsIn(host, home).flatMap((path) => {
    const name = path.slice(home.length + 1);
    const inFile = (file: string): string[] => host.onceFor(readableText(host, file), credentialsInConfig);
    if (name === HOME_PATHS.mcpTokens) return pathsIn(host, path).flatMap(inFile);
    if (isConfigOrCopy(name)) return inFile(path);
    if (!isSecretFile(name)) return [];
    return name.includes(HOME_PATHS.env) ? credentialsInEnvFile(host, path) : inFile(path);
  });
}

function isConfigOrCopy(name: string): boolean {
  return /^config\.(?:\w+\.)?yaml/.test(name);
}

/** Each value both as it is written and as a shell would work it out. */
function credentialsInEnvFile(host: Host, path: string): string[] {
  const text = readableText(host, path);
  const written = [...text.matchAll(DOTENV_LINE)].map(([, name = '', doubleQuoted, singleQuoted, bare]): NamedValue => [
    name,
    doubleQuoted ?? singleQuoted ?? bare ?? '',
  ]);
  const expanded = [...host.envFile(path).assignments].map(([name, { value = '' }]): NamedValue => [name, value]);
  const comments = text.match(COMMENT)?.join('\n') ?? '';
  const named = [...written, ...expanded].flatMap(credentialsInValue);
  return [...named, ...urlPasswords(text), ...credentialsInSettings(comments), ...randomWords(comments)];
}

/** An MCP server takes its key under any name, or as a part of its URL. */
function credentialsInConfig(_host: Host, text: string): string[] {
  const mcpServers = MCP_SERVERS.exec(text)?.[0] ?? '';
  return [...credentialsInSettings(text), ...randomWords(mcpServers)];
}

function credentialsInSettings(text: string): string[] {
  const settings = [...text.matchAll(SETTING)].flatMap(([, name = '', written = '']) => {
    const scalars = written.replace(/^\s*\[|\]$/g, '').match(SCALARS) ?? [];
    return scalars.flatMap(readingsOfScalar).map((value): NamedValue => [name.replaceAll('-', '_'), value]);
  });
  return [...settings.flatMap(credentialsInValue), ...urlPasswords(text)];
}

/** Where a bare value ends depends on what surrounds it, such as a mapping in braces. */
function readingsOfScalar(scalar: string): string[] {
  const isQuoted = /^["']/.test(scalar);
  const readings = isQuoted ? [scalar.slice(1, -1)] : [scalar, ...scalar.split(/[',}\]]/, 1)];
  return readings.map((value) => value.replace(AUTHORIZATION_SCHEME, ''));
}

function credentialsInValue([name, value]: NamedValue): string[] {
  const passwords = urlPasswords(value);
  if (passwords.length > 0) return passwords;
  if (!holdsCredential(name, value) || PATH_OR_REFERENCE.test(value)) return [];
  const listed = value.split(',').map((item) => item.trim());
  return [value, ...listed].filter(isDistinctive);
}

function urlPasswords(text: string): string[] {
  const passwords = [...text.matchAll(URL_PASSWORD)].map(([, password = '']) => password);
  const written = passwords.filter((password) => !PATH_OR_REFERENCE.test(password));
  return written.flatMap((password) => [`:${password}@`, password, unescape(password)]).filter(isDistinctive);
}

function randomWords(text: string): string[] {
  return (text.match(LONG_WORD) ?? []).filter((word) => LOOKS_RANDOM.test(word) && !isPlaceholder(word));
}

function holdsCredential(name: string, value: string): boolean {
  // A webhook's URL is its secret. After any other name, a URL says where to get one.
  if (/^https?:\/\//.test(value) && !/webhook/i.test(name)) return false;
  if (isSecretName(name)) return true;
  if (DESCRIBES_SECRET.test(name)) return false;
  // A bare "key" may also be a plain name.
  return SECRET_WORD.test(name) || (KEY_WORD.test(name) && /\d/.test(value));
}

/** Whether finding this in a text means that the credential was copied there. */
function isDistinctive(value: string): boolean {
  if (isPlaceholder(value)) return false;
  const isMoreThanWords = /[a-z]/i.test(value) && /[^a-z _.:@-]/i.test(value);
  return value.length >= (isMoreThanWords ? MIN_PASSWORD_LENGTH : MIN_WORD_LENGTH);
}

function pathsIn({ files }: Host, folder: string): string[] {
  return unlessUnreadable(() => files.list(folder))?.map((name) => `${folder}/${name}`) ?? [];
}

function readableText({ files }: Host, path: string): string {
  return unlessUnreadable(() => files.text(path, MAX_STATE_FILE_BYTES)) ?? '';
}

function unlessUnreadable<Content>(read: () => Content): Content | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof BadFile) return undefined;
    throw error;
  }
}
