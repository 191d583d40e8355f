// The evidence about the gateway that serves an agent, or should.

import type { Fleet } from '../fleet/fleet.ts';
import type { HermesAgent } from '../fleet/hermes-agent.ts';
import { findOutage, isComingUp, type ServiceOutage } from '../gateways/outages.ts';
import { gatewayServices } from '../gateways/services.ts';
import type { AgentEvent } from '../hermes/agent-events.ts';
import { eventLog } from '../hermes/event-log.ts';
import { askIfAlive } from '../hermes/gateway/control-socket.ts';
import type { Ending } from '../hermes/gateway/ending.ts';
import type { GatewayProcess } from '../hermes/gateway/process.ts';
import { readStartTimes, readState } from '../hermes/gateway/state.ts';
import { hermesHost } from '../hermes/gateway/host.ts';
import type { HermesHome } from '../hermes/home.ts';
import { hasUnrecognisedJobs, tickerTime } from '../hermes/jobs.ts';
import { HOME_PATHS } from '../hermes/layout.ts';
import {
  desiredState,
  DRAIN_MARKER,
  type Lifecycle,
  type Pulse,
  readLifecycle,
  readPulse,
} from '../hermes/lifecycle.ts';
import { listsAllPlatforms, type PlatformReport, readPlatforms } from '../hermes/platforms.ts';
import type { FileProblem } from '../system/errors.ts';
import { MINUTE } from '../system/time.ts';

export type GatewayEvidence = LiveGateway | AbsentGateway;

interface AnyGateway {
  /** Its own home is the agent's. */
  isOwn: boolean;
  /** It serves more than one agent. */
  isShared: boolean;
  lifecycle: Lifecycle;
  paths: Record<'state' | 'heartbeat' | 'starts' | 'drainMarker', string>;
}

export interface LiveGateway extends AnyGateway {
  kind: 'live';
  process: GatewayProcess;
  /** Absent if it writes no state file. */
  phase?: string;
  pulse?: Pulse;
  /** Its socket is asked only when its heartbeat is old. */
  socket?: 'answers' | 'silent';
  tickedAt?: number;
  drainRequestedAt?: number;
  /** Its supervisor has had to start it again and again, so this one is unlikely to last. */
  isServiceCrashing: boolean;
  startTimes: number[];
  /** The agent's own. */
  platforms: PlatformReport[];
  listsAllPlatforms: boolean;
}

export interface AbsentGateway extends AnyGateway {
  kind: 'absent';
  ending: Ending;
  hasFailedToStart: boolean;
  desiredState?: string;
  /** A shared gateway runs that is set to serve the agent, and does not. */
  isLeftOut: boolean;
  /** Hermes's reason, if the shared gateway was unable to serve it. */
  turnedAwayBecause?: string;
  supervision: Supervision;
}

/** What the gateway's supervisor says. */
export interface Supervision {
  hasEnabledService: boolean;
  /** `hermes profile use` has sent its service to another home. */
  isRedirected: boolean;
  isComingUp: boolean;
  /** The supervisor holds that it should run, and does not. */
  outage?: ServiceOutage['cause'];
  /** When its service was last started. */
  startedAt?: number;
}

/** A gateway has made the state file its own by then. */
const FIRST_WRITE_MS = 10 * MINUTE;

const ANSWERS_UNSEEN: Ending = { kind: 'unknown', reason: 'one answers on its socket, and pj cannot see its process' };

/** A heartbeat from before `staleBefore` is old. */
export async function gatherGateway(
  fleet: Fleet,
  agent: HermesAgent,
  problems: readonly AgentEvent[],
  staleBefore: number,
): Promise<GatewayEvidence> {
  const hermes = hermesHost(fleet);
  const home = hermes.homeOf(agent);
  const serving = hermes.serving(home);
  const { gatewayHome } = serving;
  const common = {
    isOwn: gatewayHome === home,
    isShared: hermes.isShared(gatewayHome),
    lifecycle: gatewayHome.once(readLifecycle),
    paths: {
      state: gatewayHome.pathOf(HOME_PATHS.gatewayState),
      heartbeat: gatewayHome.pathOf(HOME_PATHS.gatewayHeartbeat),
      starts: gatewayHome.pathOf(HOME_PATHS.gatewayStarts),
      drainMarker: gatewayHome.pathOf(DRAIN_MARKER),
    },
  };
  if (serving.kind === 'ended') {
    return {
      kind: 'absent',
      ...common,
      ending: (await gatewayHome.once(askIfAlive)) === 'answers' ? ANSWERS_UNSEEN : serving.ending,
      hasFailedToStart: gatewayHome.once(readState)?.phase === 'startup_failed',
      desiredState: desiredState(gatewayHome),
      isLeftOut: hermes.configuredHomes.has(home) && hermes.serving(hermes.sharedHome).kind === 'live',
      turnedAwayBecause: hermes.whyNotServed(home),
      supervision: await askSupervisor(fleet, agent),
    };
  }
  const outage = await findOutage(fleet, agent);
  // A container that its engine has frozen is stopped, though its gateway lives and no signal shows on it.
  const isFrozen = outage?.cause === 'stopped' && outage.service?.isContainer;
  const process = isFrozen ? { ...serving.process, isSuspended: true } : serving.process;
  // Until a gateway has written the state file, that is an earlier one's.
  const isYetToWrite = !process.state && gatewayHome.has(HOME_PATHS.gatewayState);
  const pulse = readPulse(gatewayHome, process);
  const isInDoubt = pulse !== undefined && pulse.at < staleBefore && !process.isSuspended;
  return {
    kind: 'live',
    ...common,
    process,
    phase: isYetToWrite ? 'starting' : process.state?.phase,
    pulse,
    socket: isInDoubt ? await gatewayHome.once(askIfAlive) : undefined,
    tickedAt: tickerTime(gatewayHome, HOME_PATHS.tickerHeartbeat),
    drainRequestedAt: process.state?.phase === 'draining' ? gatewayHome.modifiedAt(DRAIN_MARKER) : undefined,
    isServiceCrashing: outage?.cause === 'crash-loop',
    startTimes: gatewayHome.once(readStartTimes),
    platforms: readPlatforms(fleet, home, serving, problems),
    listsAllPlatforms: listsAllPlatforms(home, serving),
  };
}

async function askSupervisor(fleet: Fleet, agent: HermesAgent): Promise<Supervision> {
  const service = (await gatewayServices(fleet)).forAgent(agent);
  const hasEnabledService = service?.enabled === true;
  return {
    hasEnabledService,
    isRedirected: hasEnabledService && !fleet.files.samePath(service.home, service.namedHome),
    isComingUp: await isComingUp(fleet, agent),
    outage: (await findOutage(fleet, agent))?.cause,
    startedAt: service?.state.startedAt,
  };
}

/** The files that can be read, and have a form that no known version of Hermes writes. */
export function findUnrecognisedFiles(fleet: Fleet, home: HermesHome): FileProblem[] {
  const serving = hermesHost(fleet).serving(home);
  const { gatewayHome } = serving;
  const problems: FileProblem[] = [];
  const note = (holder: HermesHome, name: string, message: string): void => {
    problems.push({ path: holder.pathOf(name), message });
  };
  if (hasUnrecognisedJobs(home)) note(home, HOME_PATHS.jobs, 'it has no list of jobs');
  if (serving.kind !== 'live') return problems;

  const { state, startedAt } = serving.process;
  const isAnothers =
    !state && gatewayHome.once(readState) !== undefined && fleet.now.getTime() - startedAt > FIRST_WRITE_MS;
  if (state && !state.isRecognised) note(gatewayHome, HOME_PATHS.gatewayState, 'it gives no state or no platforms');
  else if (state && state.activeAgents === undefined)
    note(gatewayHome, HOME_PATHS.gatewayState, 'it gives no count of turns');
  else if (isAnothers) note(gatewayHome, HOME_PATHS.gatewayState, 'the gateway that runs has not written it');

  // Every version that writes a heartbeat has written the state file before it.
  const hasLostState =
    !gatewayHome.has(HOME_PATHS.gatewayState) && readPulse(gatewayHome, serving.process) !== undefined;
  if (hasLostState) note(gatewayHome, HOME_PATHS.gatewayState, 'the gateway that runs has not written it');

  const errors = eventLog(fleet, gatewayHome, 'problems');
  if (errors.isUnrecognised) note(gatewayHome, HOME_PATHS.errorLog, 'no line of it has the form of an entry');
  return problems;
}
