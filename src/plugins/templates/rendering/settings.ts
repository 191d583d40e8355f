import { join, normalize } from 'node:path';
import { FORMATS, type Host } from 'pjangler';
import { isRecord, parseConfig, readConfig } from '#shared';

export const SETTINGS_FILES = ['copier.yml', 'copier.yaml'];
const USUALLY_EXCLUDED = [...SETTINGS_FILES, '~*', '*.py[co]', '__pycache__', '.DS_Store', '.svn'];
const INCLUDE = /^!include\s+["']?([^\s"']+)["']?\s*$/m;

/** What pj needs of a template's copier.yml. */
export interface CopierSettings {
  path: string;
  /** The folder that is rendered, from the top of the template. Empty for the top itself. */
  subdirectory: string;
  /** Ends the name of each file that is a Jinja template. */
  suffix: string;
  /** Where a role records its answers. */
  answersFile: string;
  jinjaOptions: Record<string, unknown>;
  /** Each question with its default, in the order that they are asked. */
  questions: Map<string, unknown>;
  /** False if it includes files that pj could not find, which may hold more questions. */
  isComplete: boolean;
  /** The other files of the template that these settings were read from. */
  includes: string[];
  tasks: unknown[];
  /** What is not rendered, as .gitignore patterns. */
  excluded: string[];
  /** Jinja extensions may add statements. */
  hasExtensions: boolean;
  /** Where the settings first say this, outside a comment. */
  place(words: string): { path: string; line?: number };
}

/** The settings of a template as it is checked out. Call it through `host.onceFor`. Throws `BadFile`. */
export function settingsIn({ files }: Host, location: string): CopierSettings {
  return readSettings(location, (name) => files.text(join(location, name)));
}

/** `textOf` reads a file of the template by its relative path. */
export function readSettings(location: string, textOf: (name: string) => string | undefined): CopierSettings {
  const name = SETTINGS_FILES.find((candidate) => textOf(candidate) !== undefined) ?? 'copier.yml';
  const path = join(location, name);
  const merged: Record<string, unknown> = {};
  const includes: string[] = [];
  let isComplete = true;
  // Copier merges several documents, each of which may be its own `!include FILE`.
  for (const document of (textOf(name) ?? '').split(/^---\s*$/m)) {
    const included = INCLUDE.exec(document)?.[1];
    if (included) includes.push(normalize(included));
    const text = included ? textOf(included) : document;
    if (text === undefined || /^[^#]*!include /m.test(text)) isComplete = false;
    else Object.assign(merged, parseConfig(included ? join(location, included) : path, text));
  }

  const text = (key: string, usual: string): string => (typeof merged[key] === 'string' ? merged[key] : usual);
  const list = (key: string, usual: unknown[] = []): unknown[] => (Array.isArray(merged[key]) ? merged[key] : usual);
  const questions = Object.entries(merged)
    .filter(([key]) => !key.startsWith('_'))
    .map(([key, question]): [string, unknown] => [key, isRecord(question) ? question.default : question]);
  return {
    path,
    subdirectory: text('_subdirectory', '').replace(/^\.(\/|$)|\/+$/g, ''),
    suffix: text('_templates_suffix', '.jinja'),
    answersFile: text('_answers_file', '.copier-answers.yml'),
    jinjaOptions: isRecord(merged._envops) ? merged._envops : {},
    questions: new Map(questions),
    isComplete,
    includes,
    tasks: list('_tasks'),
    excluded: list('_exclude', USUALLY_EXCLUDED).map(String),
    hasExtensions: list('_jinja_extensions').length > 0,
    place(words) {
      const places = [name, ...includes].map((file) => ({
        path: join(location, file),
        line: (textOf(file) ?? '').split('\n').findIndex((line) => !/^\s*#/.test(line) && line.includes(words)) + 1,
      }));
      return places.find(({ line }) => line > 0) ?? { path };
    },
  };
}

/** Answers to a template's questions, by name. */
export type Answers = Record<string, unknown>;

/** The questions whose answers role.yaml keeps under another name. */
const KEPT_AS = {
  target_repo: 'repo',
  agent_purpose: 'purpose',
  ticket_provider: 'ticket_provider_name',
  bot_handle: 'telegram_bot_username',
  runtime_repo: 'runtime_github_repo',
  runtime_repo_owner: 'runtime_github_owner',
};

/** What a role was made with: the answers that it recorded, and otherwise what its role.yaml says. Throws `BadFile`. */
export function answersOf(host: Host, roleDir: string, { answersFile }: CopierSettings): Answers {
  const values = flatten(host.manifest(join(roleDir, 'role.yaml'), FORMATS['role.yaml']).data ?? {});
  const renamed = Object.entries(KEPT_AS).map(([question, key]): [string, unknown] => [question, values.get(key)]);
  const recorded = Object.entries(readConfig(host.files, join(roleDir, answersFile)));
  const given = [...values, ...renamed, ...recorded];
  return Object.fromEntries(given.filter(([name, value]) => value != null && !name.startsWith('_')));
}

/** `model: {name: x}` answers `model_name`. */
function flatten(block: Record<string, unknown>, prefix = '', flat = new Map<string, unknown>()): Map<string, unknown> {
  for (const [key, value] of Object.entries(block)) {
    if (isRecord(value)) flatten(value, `${prefix}${key}_`, flat);
    else flat.set(prefix + key, value);
  }
  return flat;
}
