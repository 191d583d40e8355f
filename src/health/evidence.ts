// Gathers all that the rules go by, as plain data. It reads further back in a log only where a rule will need that.

import type { Fleet } from '../fleet/fleet.ts';
import type { HermesAgent } from '../fleet/hermes-agent.ts';
import { waiverFor } from '../fleet/waivers.ts';
import { wasParkedByPause } from '../gateways/pauses.ts';
import { type AgentEvent, readAgentEvents } from '../hermes/agent-events.ts';
import { type ConfiguredTools, configuredTools, readConfig } from '../hermes/config.ts';
import { BOTS, botTokens } from '../hermes/credentials.ts';
import {
  databaseWrittenAt,
  findDamage,
  hasDatabaseHeader,
  seemsDamaged,
  setAsideDatabases,
} from '../hermes/database.ts';
import { type EmergencyStop, readEmergencyStop } from '../hermes/emergency-stop.ts';
import { hermesHost } from '../hermes/gateway/host.ts';
import type { HermesHome } from '../hermes/home.ts';
import { type Job, readJobs } from '../hermes/jobs.ts';
import { HOME_PATHS } from '../hermes/layout.ts';
import { type Login, usedLogins } from '../hermes/logins.ts';
import { findMemoryFlaws, type MemoryFlaw } from '../hermes/memory.ts';
import { turnedOffPlatforms } from '../hermes/platforms.ts';
import { fallbackRoutes } from '../hermes/providers.ts';
import { readScheduler, type Scheduler } from '../hermes/scheduler.ts';
import { type FileProblem, messageOf } from '../system/errors.ts';
import type { NotNegative, Positive } from '../system/numbers.ts';
import { SECOND } from '../system/time.ts';
import { findUnrecognisedFiles, type GatewayEvidence, gatherGateway } from './gateway-evidence.ts';
import { type Holdings, measureHoldings, measureSavedCopies, type SavedCopy } from './holdings.ts';
import { earliestRelevantTime, gatherSignsOfWork, gatherToolWarnings, type SignsOfWork } from './log-evidence.ts';
import type { AgentRecord } from './record.ts';
import { CAUSES, type LiveCheck } from './verdicts.ts';

export type { AbsentGateway, LiveGateway } from './gateway-evidence.ts';

export interface LimitSettings {
  stuck_after_seconds?: Positive;
  starting_or_draining_minutes?: Positive;
  model_failure_minutes?: Positive;
  cron_overdue_seconds?: Positive;
  snapshot_days?: NotNegative;
}

export type Limits = Required<LimitSettings>;

/** The contract's `hermes` section may change these. */
export const HEALTH_LIMITS: Limits = {
  stuck_after_seconds: 180,
  starting_or_draining_minutes: 30,
  model_failure_minutes: 60,
  cron_overdue_seconds: 300,
  snapshot_days: 7,
};

export interface Evidence {
  limits: Limits;
  agents: AgentEvidence[];
  /** The agents of the record whose homes are gone. */
  vanished: string[];
  /** Absent if the host as a whole was not looked at. */
  hasRegistry?: boolean;
}

export interface AgentEvidence extends SignsOfWork {
  id: string;
  home: string;
  isPaused: boolean;
  isParked: boolean;
  emergencyStop?: EmergencyStop;
  waivedCodes: string[];
  gateway: GatewayEvidence;
  /** From errors.log, oldest first. */
  problems: AgentEvent[];
  liveChecks: readonly LiveCheck[];

  configProblem?: FileProblem;
  settingsChangedAt: { config: number; env: number };
  hasFallback: boolean;
  tools: ConfiguredTools;
  /** The latest warnings of a failure that name one of those. */
  toolWarnings: AgentEvent[];
  /** The platforms for which it has a token that is not just a copy of another agent's. It may leave out those that its gateway reports. */
  ownBots: string[];
  turnedOffPlatforms: string[];
  logins: (Omit<Login, 'refreshTokens'> & { use: 'main' | 'side'; path: string })[];

  jobs: Job[];
  scheduler: Scheduler;
  store: {
    path: string;
    hasHeader: boolean;
    isReadOnly: boolean;
    writtenAt: number;
    deepCheck?: { damage?: string; error?: string };
  };
  memoryFlaws: MemoryFlaw[];
  holdings: Holdings;
  savedCopies: SavedCopy[];
  setAsideStores: { path: string; at: number }[];
  unreadableFiles: FileProblem[];
  unrecognisedFiles: FileProblem[];
}

export interface GatherOptions {
  recorded?: AgentRecord;
  /** When the record was made. What was logged before that is in it. */
  judgedAt?: number;
  liveChecks?: readonly LiveCheck[];
  /** Checks every page of the store. */
  deep?: boolean;
  /** Measures all that the record is to hold. */
  forRecord?: boolean;
}

export function healthLimits({ contract }: Fleet): Limits {
  return { ...HEALTH_LIMITS, ...(contract as { hermes?: Partial<Limits> }).hermes };
}

export async function gatherEvidence(fleet: Fleet, agent: HermesAgent, options: GatherOptions): Promise<AgentEvidence> {
  const { recorded, liveChecks = [] } = options;
  const hermes = hermesHost(fleet);
  const home = hermes.homeOf(agent);
  const serving = hermes.serving(home);
  const { settings, problem: configProblem } = home.once(readConfig);
  const now = fleet.now.getTime();
  const limits = fleet.once(healthLimits);

  const since = earliestRelevantTime(serving, now, recorded?.servedAt && options.judgedAt);
  const problems = await readAgentEvents(fleet, home, { topic: 'problems', since });
  const logins = usedLogins(fleet, home).map(({ home: holder, ...login }) => ({
    path: holder.pathOf(HOME_PATHS.logins),
    ...login,
  }));
  const gateway = await gatherGateway(fleet, agent, problems, now - limits.stuck_after_seconds * SECOND);
  const checks = [...(recorded?.liveChecks ?? []), ...liveChecks];

  return {
    id: agent.id,
    home: home.path,
    isPaused: agent.paused,
    // A pause of pj's that has run out leaves the profile parked, though it should run again.
    isParked: hermes.isParked(home) && (agent.paused || !wasParkedByPause(fleet, agent)),
    emergencyStop: readEmergencyStop(home),
    waivedCodes: waivedCodes(fleet, agent),
    gateway,
    problems,
    ...(await gatherSignsOfWork(fleet, home, { problems, logins, checks, recorded })),
    liveChecks,

    configProblem,
    settingsChangedAt: { config: home.modifiedAt(HOME_PATHS.config) ?? 0, env: home.modifiedAt(HOME_PATHS.env) ?? 0 },
    hasFallback: fallbackRoutes(settings).length > 0,
    tools: home.once(configuredTools),
    toolWarnings: serving.kind === 'live' ? await gatherToolWarnings(fleet, home) : [],
    ownBots: ownBots(fleet, home, gateway),
    turnedOffPlatforms: turnedOffPlatforms(home),
    logins,

    jobs: home.once(readJobs),
    scheduler: await readScheduler(hermes, home, now - limits.cron_overdue_seconds * SECOND),
    store: await gatherStore(home, options),
    memoryFlaws: findMemoryFlaws(home),
    holdings: await gatherHoldings(home, options),
    savedCopies: await measureSavedCopies(home),
    setAsideStores: setAsideDatabases(home),
    // These come last, for they are what the readers above have met.
    unrecognisedFiles: findUnrecognisedFiles(fleet, home),
    unreadableFiles: unreadableFiles(home, serving.gatewayHome),
  };
}

function waivedCodes(fleet: Fleet, { id }: HermesAgent): string[] {
  if (fleet.contract.waive.length === 0) return [];
  return Object.values(CAUSES).flatMap(({ code }) => (waiverFor(fleet, { code, subject: id }) ? [code] : []));
}

function ownBots(fleet: Fleet, home: HermesHome, gateway: GatewayEvidence): string[] {
  if (gateway.kind === 'absent') {
    // A profile that was cloned has the token of its original.
    const isOwn = ({ secret }: { secret: string }): boolean => (fleet.once(tokenHolders).get(secret) ?? home) === home;
    return botTokens(fleet, home)
      .filter(isOwn)
      .map(({ service }) => service);
  }
  // Working out what a gateway sees takes time, and is of use only for a bot that it does not report.
  const env = home.text(HOME_PATHS.env) ?? '';
  const isReported = (service: string): boolean => gateway.platforms.some(({ name }) => name === service);
  const mayLackOne = Object.entries(BOTS).some(
    ([service, { variable }]) => env.includes(variable) && !isReported(service),
  );
  return mayLackOne ? botTokens(fleet, home).map(({ service }) => service) : [];
}

/** The home that uses each token: one that a gateway serves, or else the default one. */
function tokenHolders(fleet: Fleet): Map<string, HermesHome> {
  const hermes = hermesHost(fleet);
  const served = fleet.allAgents
    .map((agent) => hermes.homeOf(agent))
    .filter((home) => hermes.serving(home).kind === 'live');
  return new Map(
    [hermes.defaultHome, ...served].flatMap((home) => botTokens(fleet, home).map(({ secret }) => [secret, home])),
  );
}

async function gatherStore(
  home: HermesHome,
  { deep, forRecord, recorded }: GatherOptions,
): Promise<AgentEvidence['store']> {
  const file = home.attempt(HOME_PATHS.sessionStore, (path) => home.files.stat(path));
  const store = {
    path: home.pathOf(HOME_PATHS.sessionStore),
    hasHeader: hasDatabaseHeader(home),
    isReadOnly: file !== undefined && file.uid !== 0 && (file.mode & 0o222) === 0,
    writtenAt: databaseWrittenAt(home),
  };
  if (!file?.size || !store.hasHeader) return store;
  // Opening every store would slow status down.
  const isWorthGlance = forRecord || recorded?.faults.some(({ cause }) => cause === 'store-fails-check');
  if (!deep && !(isWorthGlance && (await seemsDamaged(home)))) return store;
  const deepCheck = await findDamage(home).then(
    (damage) => ({ damage }),
    (error) => ({ error: messageOf(error) }),
  );
  return { ...store, deepCheck };
}

async function gatherHoldings(home: HermesHome, { recorded, forRecord = false }: GatherOptions): Promise<Holdings> {
  if (!recorded && !forRecord) return {};
  const hasLostData = recorded?.faults.some(({ cause }) => cause === 'data-lost');
  return measureHoldings(home, recorded?.holdings, { quick: !forRecord && !hasLostData });
}

/** Of a shared gateway's own home, only the files that tell of the gateway concern its other agents. */
function unreadableFiles(home: HermesHome, gatewayHome: HermesHome): FileProblem[] {
  const ofFolder = home.problems.get('.');
  if (ofFolder) return [ofFolder];
  const concernsAll = ([name]: [string, FileProblem]): boolean =>
    [HOME_PATHS.gatewayState, HOME_PATHS.gatewayHeartbeat, HOME_PATHS.errorLog].some((path) => name === path);
  const ofGateway = gatewayHome === home ? [] : [...gatewayHome.problems].filter(concernsAll);
  return [...home.problems, ...ofGateway].map(([, problem]) => problem);
}
