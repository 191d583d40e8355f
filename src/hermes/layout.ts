// What each path in a Hermes home is. Backups, checkpoints, migrations and the ownership check all go by this file.

/** The default home's name in HOME. It is the home of the default profile, and holds the others. */
export const DEFAULT_HOME_NAME = '.hermes';
export const DEFAULT_PROFILE = 'default';

/** The paths that pj reads or writes, relative to a home. */
export const HOME_PATHS = {
  // Memory
  soul: 'SOUL.md',
  memories: 'memories',
  skills: 'skills',
  jobs: 'cron/jobs.json',

  // Settings and secrets
  config: 'config.yaml',
  profileInfo: 'profile.yaml',
  activeProfile: 'active_profile',
  memoryBank: 'hindsight/config.json',
  env: '.env',
  logins: 'auth.json',
  mcpTokens: 'mcp-tokens',

  // Conversations and work
  sessionStore: 'state.db',
  sessions: 'sessions',
  sessionIndex: 'sessions/sessions.json',
  taskBoard: 'kanban.db',
  taskBoards: 'kanban',
  cron: 'cron',
  jobRuns: 'cron/executions.db',
  workspace: 'workspace',
  fileCheckpoints: 'checkpoints',
  languageServers: 'lsp',
  platforms: 'platforms',

  // The gateway
  gatewayPid: 'gateway.pid',
  gatewayLock: 'gateway.lock',
  gatewayState: 'gateway_state.json',
  gatewayStarts: 'gateway-starts.log',
  gatewayHeartbeat: 'state/gateway.heartbeat',
  gatewayLifecycle: 'state/gateway.lifecycle.json',
  gatewaySocket: 'gateway.sock',
  gatewaySocketPath: 'gateway.sock.path',
  parked: 'gateway.parked',
  emergencyStop: 'ESTOP',
  cleanShutdown: '.clean_shutdown',
  launchdUnsupported: '.gateway-launchd-unsupported',
  tickerLock: 'cron/.tick.lock',
  tickerHeartbeat: 'cron/ticker_heartbeat',
  tickerSuccess: 'cron/ticker_last_success',

  // Logs
  logs: 'logs',
  agentLog: 'logs/agent.log',
  errorLog: 'logs/errors.log',
  gatewayLog: 'logs/gateway.log',
  containerBootLog: 'logs/container-boot.log',

  // Only in the default home
  profiles: 'profiles',
  checkout: 'hermes-agent',
  sharedNousLogin: 'shared/nous_auth.json',
} as const;

/** `hermes update` keeps one of these in its checkout for as long as it installs packages. */
export const UPDATE_MARKERS = ['.update-incomplete', '.lazy-refresh-incomplete'];

export type PathKind =
  /** What the agent has learned and been told. */
  | 'memory'
  | 'setting'
  | 'secret'
  | 'database'
  /** What it has said, done and been sent. That is large and always changing, and cannot be made again. */
  | 'history'
  | 'log'
  /** What can be made again. */
  | 'cache'
  /** The state of a process, which means nothing at another time or on another machine. */
  | 'process'
  /** Hermes itself, and what it downloads for this machine. */
  | 'installation';

interface LayoutRow {
  kind: PathKind;
  /** A pattern covers all below what it matches. `*` stays within one name, and a leading `**` means any depth. */
  patterns: readonly string[];
  /** Elsewhere, a folder of such a name is the user's own. */
  onlyIn?: keyof HomeTraits;
}

export interface HomeTraits {
  defaultHome?: boolean;
  /** Later releases of Hermes install their own Python, packages and models at the top of a home. */
  selfInstalling?: boolean;
}

const P = HOME_PATHS;

/** The folders into which later releases of Hermes install. */
export const SELF_INSTALLED_FOLDERS = ['tools', 'installs', 'models', 'runtimes'];

/** Memory providers of Hermes keep these in its home. */
export const PROVIDER_MEMORIES = ['memory_store.db', 'byterover'];

/** The first row that matches decides. A file is known by its name, and never by its ending alone. */
export const LAYOUT: readonly LayoutRow[] = [
  { kind: 'installation', patterns: [P.checkout, 'node'], onlyIn: 'defaultHome' },
  { kind: 'installation', patterns: SELF_INSTALLED_FOLDERS, onlyIn: 'selfInstalling' },
  {
    kind: 'process',
    patterns: [
      ...[P.gatewayPid, P.gatewayLock, P.gatewayState, P.gatewayStarts, P.gatewayHeartbeat, P.gatewayLifecycle],
      ...[P.gatewaySocket, P.gatewaySocketPath, P.emergencyStop, P.cleanShutdown, P.launchdUnsupported],
      ...['gateway/restart_loop.json', 'processes.json', '.restart_*.json', 'cron.pid', 'cron/ticker_*'],
      ...['auth.lock', '.backup.lock', '.mcp-discovery.lock', 'kanban.db.*.lock', 'cron/.*.lock'],
      ...['memories/MEMORY.md.lock', 'memories/USER.md.lock'],
      ...['pairing/*-pending.json', 'platforms/pairing/*-pending.json'],
    ],
  },
  {
    kind: 'history',
    patterns: [
      ...['cache/images', 'cache/audio', 'cache/videos', 'cache/documents', 'cache/screenshots', 'cache/citations'],
      // Where older releases keep the same pictures, recordings and documents.
      ...['image_cache', 'audio_cache', 'video_cache', 'document_cache'],
    ],
  },
  {
    kind: 'cache',
    patterns: [
      ...['cache', P.languageServers, 'node_modules', 'venv', '.venv', '**/__pycache__'],
      ...['.update_check', '.skills_prompt_snapshot.json', 'channel_directory.json', 'context_length_cache.yaml'],
      ...['models_cache.json', 'models_dev_cache.json', 'models_dev_cache.etag', 'provider_models_cache.json'],
      ...['ollama_cloud_models_cache.json', 'sticker_cache.json'],
      // `home` is the HOME of the agent's tools, where package managers keep their downloads.
      ...['.cache', 'home/.cache', 'home/.npm/_cacache', 'home/.npm/_npx', 'home/.cargo/registry', 'home/go/pkg/mod'],
      ...['home/.bun/install/cache', 'home/.local/share/pnpm/store', 'home/.gradle/caches'],
    ],
  },
  { kind: 'log', patterns: [P.logs, 'interrupt_debug.log'] },
  {
    kind: 'secret',
    patterns: [
      ...[P.env, '.op.env', P.logins, P.mcpTokens, '.anthropic_oauth.json', 'slack_tokens.json'],
      ...['webhook_subscriptions.json', 'vault.key', 'vault.json.enc', 'whatsapp/session'],
      // A browser's profile is logged in as a whole.
      ...['chrome-debug', 'browser-profile', 'browser-profiles', 'browser_profile', 'browser_profiles'],
    ],
  },
  {
    kind: 'database',
    patterns: [P.sessionStore, P.taskBoard, P.jobRuns, 'memory_store.db', 'response_store.db', 'projects.db'],
  },
  { kind: 'memory', patterns: [P.soul, P.memories, P.skills, P.jobs, 'byterover'] },
  { kind: 'history', patterns: [P.sessions, P.cron, P.fileCheckpoints, 'backups', 'state-snapshots'] },
  { kind: 'setting', patterns: [P.config, P.profileInfo, P.activeProfile, P.memoryBank, P.parked, 'hooks', 'pairing'] },
];

/** What a gateway must be able to write, and what it must be able to read. */
export const WRITTEN_BY_GATEWAY = [
  ...[P.gatewayLock, P.gatewayPid, P.gatewayState, P.sessionStore, `${P.sessionStore}-wal`, `${P.sessionStore}-shm`],
  ...[P.logins, 'auth.lock', P.cron, P.jobs, P.tickerLock, P.jobRuns, P.sessions],
  ...[P.memories, P.logs, P.agentLog, P.errorLog, P.gatewayLog],
];
export const READ_BY_GATEWAY = [P.config, P.env];

/** What a profile that is a directory of links keeps in its agent's runtime. */
export const LINKED_FOLDERS = [
  ...[P.memories, P.sessions, P.workspace, P.logs, P.cron],
  ...['plans', 'hooks', 'pairing', 'audio_cache', 'image_cache'],
];
export const LINKED_FILES = [P.soul, P.sessionStore, P.taskBoard];
/** They describe the process or the home that wrote them, and would be false of another. */
export const BOUND_TO_A_HOME = [P.gatewayState, 'processes.json', P.profiles, P.activeProfile];
/** The other hidden entries of a home are git's, or markers that Hermes makes again. */
export const HIDDEN_DATA = ['.anthropic_oauth.json', '.no-bundled-skills'];

/** The variables that make a gateway one particular bot. */
export const BOT_TOKEN_VARIABLES = ['TELEGRAM_BOT_TOKEN', 'SLACK_BOT_TOKEN', 'SLACK_APP_TOKEN', 'DISCORD_BOT_TOKEN'];

/** Made at their first use, as most plugins have this file only for its names. */
let matchers: (LayoutRow & { matcher: RegExp })[] | undefined;

/** What a path is, given relative to its home. A path that the table does not list is the user's. */
export function pathKind(path: string, home: HomeTraits = {}): PathKind | 'user' {
  matchers ??= LAYOUT.map((row) => ({ ...row, matcher: compile(row.patterns) }));
  const row = matchers.find(({ onlyIn, matcher }) => (!onlyIn || home[onlyIn]) && matcher.test(path));
  return row?.kind ?? 'user';
}

const PROFILE_NAME = /^[a-z0-9][a-z0-9_-]{0,63}$/;

/** Whether Hermes takes a folder of this name in `profiles/` for a profile. */
export function isProfileName(name: string): boolean {
  return PROFILE_NAME.test(name) && name !== DEFAULT_PROFILE;
}

function compile(patterns: readonly string[]): RegExp {
  const sources = patterns.map((pattern) => {
    const names = pattern
      .replace(/^\*\*\//, '')
      .replaceAll('.', '\\.')
      .replaceAll('*', '[^/]*');
    return pattern.startsWith('**/') ? `(?:^|/)${names}` : `^${names}`;
  });
  return new RegExp(`(?:${sources.join('|')})(?:/|$)`);
}
