// Who serves a home, in the few facts that starting and stopping a gateway depend on.

import type { Fleet } from '../../fleet/fleet.ts';
import { HostFiles } from '../../fleet/host-files.ts';
import type { Ending } from './ending.ts';
import { describeProcess } from './process.ts';
import { type PlatformEntry, readStartTimes, STATE_FILE } from './state.ts';
import { type LiveServing, HermesHost, hermesHost } from './host.ts';
import { workInProgress } from './work.ts';

/** A process serves the home, whoever started it. */
export interface LiveGateway {
  kind: 'live';
  /** The gateway's own home, which is another if it is shared with this profile. */
  home: string;
  /** As this host numbers it, which in a container is not the number that it writes into its files. */
  pid: number;
  /** Such as `process 123 (hermes gateway run)`. */
  description: string;
  isInContainer: boolean;
  /** In milliseconds since the epoch. */
  startedAt: number;
  /** When a gateway was started for that home lately, oldest first. Older versions keep no such record. */
  startTimes: number[];
  /** Hermes's own word, such as `starting`, `running` or `draining`. Absent if it writes no state file. */
  phase?: string;
  /** What a restart would interrupt, in words. Empty if the gateway is idle. */
  work: string[];
  /** As this very process has reported them. */
  platforms: PlatformEntry[];
}

/** The `exitReason` of one that died may hold a secret. */
export type Gateway = LiveGateway | Ending;

/** Who serves a Hermes home as of this look at the host, for a probe. The home need not belong to an agent. */
export function gatewayServing(fleet: Fleet, home: string): Gateway {
  return fleet.onceFor(home, summariseThisLook);
}

function summariseThisLook(fleet: Fleet, home: string): Gateway {
  return summarise(hermesHost(fleet), home);
}

/** Who serves a Hermes home at this moment, for an effect. */
export function gatewayServingNow(fleet: Fleet, home: string): Gateway {
  return summarise(hermesHostNow(fleet), home);
}

/** Reads the disk again. */
export function hermesHostNow(fleet: Fleet): HermesHost {
  return new HermesHost(fleet, new HostFiles());
}

/** The profiles that this home's gateway serves besides its own, or is set to serve from its next start. */
export function homesServedBy(fleet: Fleet, home: string): string[] {
  const hermes = hermesHost(fleet);
  if (hermes.home(home) !== hermes.sharedHome) return [];
  return [...new Set([...hermes.servedHomes, ...hermes.configuredHomes])].map(({ path }) => path);
}

/** Until a new process has written the state file, that still tells of the one before. */
export function phaseOf({ gatewayHome, process }: LiveServing): string | undefined {
  if (process.state) return process.state.phase;
  return gatewayHome.has(STATE_FILE) ? 'starting' : undefined;
}

function summarise(hermes: HermesHost, path: string): Gateway {
  const serving = hermes.serving(hermes.home(path));
  if (serving.kind === 'ended') return serving.ending;
  const { gatewayHome, process } = serving;
  return {
    kind: 'live',
    home: gatewayHome.path,
    pid: process.pid,
    isInContainer: process.isInContainer,
    startedAt: process.startedAt,
    phase: phaseOf(serving),
    platforms: process.platforms,
    // Status asks about every agent, and seldom needs these.
    get startTimes() {
      return gatewayHome.once(readStartTimes);
    },
    get description() {
      return describeProcess(process);
    },
    get work() {
      return workInProgress(hermes, serving);
    },
  };
}
