// Which service runs whose gateway. Two gateways for one home fight over its bot and its files, so every start and
// every stop is checked here first.

import type { Fleet } from '../fleet/fleet.ts';
import type { HermesAgent } from '../fleet/hermes-agent.ts';
import { type Gateway, gatewayServing, homesServedBy, type LiveGateway, hermesHost } from '../hermes/index.ts';
import { groupBy, remember } from '../system/collections.ts';
import { firstFew } from '../system/text.ts';
import { roleUnits } from './scheduler.ts';
import {
  type GatewayService,
  isUp,
  type LogRange,
  type ServiceLogLine,
  supervisorById,
  supervisors,
} from './supervisor.ts';

/** A service as an action names it. It need not exist yet. */
export interface ServiceTarget {
  supervisor: string;
  name: string;
  /** None if it is no gateway. A role's gateway may have been started with its profile or its runtime as the home. */
  homes: string[];
}

/** `gatewayServing` for a probe, and `gatewayServingNow` for an effect. */
type ReadGateway = (fleet: Fleet, home: string) => Gateway;

export function gatewayServices(fleet: Fleet): Promise<GatewayServices> {
  return fleet.once(collectClaims);
}

async function collectClaims(fleet: Fleet): Promise<GatewayServices> {
  const claims = await Promise.all(supervisors.from(fleet).map((supervisor) => supervisor.claim(fleet)));
  const scripts = claims.flat().filter(({ runsScript, enabled, state }) => runsScript && (enabled || isUp(state)));
  const isRunByScript = ({ isContainer, home }: GatewayService): boolean =>
    isContainer === true && scripts.some((script) => fleet.files.samePath(script.home, home));
  const services = claims.flat().filter((service) => !isRunByScript(service));
  return new GatewayServices(fleet, services);
}

export function liveGatewayAt(fleet: Fleet, homes: readonly string[], read: ReadGateway): LiveGateway | undefined {
  return homes.map((home) => read(fleet, home)).find((gateway) => gateway.kind === 'live');
}

export function gatewayHomes({ hermesHome, memoryDirs }: HermesAgent): string[] {
  return [...new Set([hermesHome, ...memoryDirs])];
}

/** What all supervisors claim, as of one look at the host. Each `why…` is worded as a hint. */
export class GatewayServices {
  readonly #byHome: Map<string, GatewayService[]>;
  readonly #byNamedHome: Map<string, GatewayService[]>;
  readonly #byAgent: Map<string | undefined, GatewayService[]>;
  readonly #byName: Map<string, GatewayService[]>;
  readonly #serviceOfAgent = new Map<HermesAgent, GatewayService | undefined>();
  readonly #runners = new Map<LiveGateway, Map<GatewayService, boolean>>();
  #sharedHomes?: Set<string>;

  constructor(
    private readonly fleet: Fleet,
    readonly all: readonly GatewayService[],
  ) {
    this.#byHome = groupBy(all, ({ home }) => fleet.files.realPath(home));
    this.#byNamedHome = groupBy(all, ({ namedHome }) => fleet.files.realPath(namedHome));
    this.#byAgent = groupBy(all, ({ agent }) => agent);
    this.#byName = groupBy(all, ({ name }) => name);
  }

  find({ supervisor, name }: Pick<ServiceTarget, 'supervisor' | 'name'>): GatewayService | undefined {
    return this.#byName.get(name)?.find((service) => service.supervisor === supervisor);
  }

  /** The services that would serve this home if they started now. */
  serving(home: string): GatewayService[] {
    return this.#byHome.get(this.fleet.files.realPath(home)) ?? [];
  }

  /** Those, and the services whose own settings name this home though `hermes profile use` sends them elsewhere. */
  forHome(home: string): GatewayService[] {
    return [...new Set([...(this.#byNamedHome.get(this.fleet.files.realPath(home)) ?? []), ...this.serving(home)])];
  }

  /** The services that are this agent's alone. */
  ownedBy(agent: HermesAgent): GatewayService[] {
    const ofHomes = gatewayHomes(agent).flatMap((home) => this.forHome(home));
    const isAnothers = ({ agent: owner = agent.id }: GatewayService): boolean => owner !== agent.id;
    return [...new Set([...(this.#byAgent.get(agent.id) ?? []), ...ofHomes.filter((one) => !isAnothers(one))])];
  }

  /** The service that runs the agent's gateway, or is meant to. It may be shared with other agents. */
  forAgent(agent: HermesAgent): GatewayService | undefined {
    return remember(this.#serviceOfAgent, agent, () => this.#chooseService(agent));
  }

  #chooseService(agent: HermesAgent): GatewayService | undefined {
    const live = liveGatewayAt(this.fleet, gatewayHomes(agent), gatewayServing);
    const own = this.ownedBy(agent);
    const candidates = this.isOnSharedGateway(agent) ? this.forHome(this.sharedHome) : own;
    const running = live && [...new Set([...candidates, ...own])].find((service) => this.runs(service, live));
    return running ?? candidates.find(({ enabled }) => enabled) ?? candidates[0];
  }

  target(service: GatewayService): ServiceTarget {
    const owner = service.agent === undefined ? undefined : agentById(this.fleet, service.agent);
    const homes = owner ? gatewayHomes(owner) : [service.namedHome];
    return { supervisor: service.supervisor, name: service.name, homes };
  }

  /** Whether the live gateway is this service's. */
  runs(service: GatewayService, live: LiveGateway): boolean {
    const mayRunContainer = service.runsScript === true && service.state.status === 'running';
    if (live.isInContainer && mayRunContainer) return true;
    const answers = remember(this.#runners, live, () => new Map<GatewayService, boolean>());
    return remember(answers, service, () =>
      supervisorById(this.fleet, service.supervisor).contains(this.fleet, service.name, live.pid),
    );
  }

  /** The home whose gateway serves other profiles too, if any does. */
  get sharedHome(): string {
    return hermesHost(this.fleet).sharedHome.path;
  }

  /** Whether another home's gateway serves the agent, or is set to. */
  isOnSharedGateway({ profileDir }: HermesAgent): boolean {
    const { files } = this.fleet;
    if (files.samePath(profileDir, this.sharedHome)) return false;
    const homes = this.#homesOnSharedGateway();
    if (homes.size > 0) return homes.has(files.realPath(profileDir));
    // Where Hermes's files name no profile at all, the contract is taken at its word.
    return this.forHome(this.sharedHome).some(({ servesEveryAgent }) => servesEveryAgent);
  }

  /** The ids of the agents that a stop of this service cuts off. */
  agentsServedBy(service: GatewayService): string[] {
    const { fleet } = this;
    const isShared = this.forHome(this.sharedHome).includes(service);
    if (!isShared && service.agent !== undefined) return [service.agent];
    const isServed = (agent: HermesAgent): boolean =>
      (isShared && this.isOnSharedGateway(agent)) || fleet.files.samePath(agent.hermesHome, service.namedHome);
    return fleet.allAgents.filter(isServed).map(({ id }) => id);
  }

  /** Why a restart would give a second gateway, or one for the wrong home. */
  whyNotToRestart(target: ServiceTarget, isRunning: boolean, read: ReadGateway = gatewayServing): string | undefined {
    const { fleet } = this;
    const { name, homes } = target;
    const service = this.find(target);
    const onShared = homes.find((home) => this.#homesOnSharedGateway().has(fleet.files.realPath(home)));
    if (onShared) {
      const advice = service ? ` Run \`${service.commands.disable}\`.` : '';
      return `The shared gateway serves ${onShared}, so ${name} must not run.${advice}`;
    }
    const gateways = homes.map((home) => read(fleet, home));
    const live = gateways.find((gateway) => gateway.kind === 'live');
    if (live && !this.#isInside(target, live)) {
      return `${live.home} is already served by ${live.description}, outside ${name}. Stop that gateway first, or go on without the service.`;
    }
    const unknown = isRunning ? undefined : gateways.find((gateway) => gateway.kind === 'unknown');
    if (unknown) {
      return `pj cannot tell whether a gateway runs already: ${unknown.reason}. If none does, start ${name} yourself.`;
    }
    if (service && service.home !== service.namedHome) {
      return `${name} would serve ${service.home}, which is the active profile. Run \`hermes profile use default\` first.`;
    }
    return undefined;
  }

  /** Like `whyNotToRestart`, for a service that is to be written, enabled or started. */
  whyNotToStart(target: ServiceTarget, isRunning: boolean): string | undefined {
    return (
      this.whyNotToRestart(target, isRunning) ?? this.#otherEnabledService(target) ?? this.#profileServedApart(target)
    );
  }

  /** Why stopping the agent's service would leave it served, or would stop other agents too. */
  whyNotToStopAlone(agent: HermesAgent): string | undefined {
    const { fleet } = this;
    if (this.isOnSharedGateway(agent)) {
      return (
        'one gateway serves it together with other agents, and this Hermes cannot stop one profile of a running gateway. ' +
        `If it has gateway.multiplex_profile_allowlist, leave ${agent.profileName} out of that and restart the gateway first.`
      );
    }
    if (fleet.files.samePath(agent.profileDir, this.sharedHome)) {
      const others = fleet.allAgents.filter((other) => !other.paused && this.isOnSharedGateway(other));
      if (others.length > 0) return `its gateway also serves ${firstFew(others.map(({ id }) => id))}.`;
    }
    const live = liveGatewayAt(fleet, gatewayHomes(agent), gatewayServing);
    if (!live || this.ownedBy(agent).some((service) => this.runs(service, live))) return undefined;
    return `it is served by ${live.description}, outside its service. Stop that gateway first.`;
  }

  #isInside(target: ServiceTarget, live: LiveGateway): boolean {
    const service = this.find(target);
    if (service) return this.runs(service, live);
    return supervisorById(this.fleet, target.supervisor).contains(this.fleet, target.name, live.pid);
  }

  /** The setting alone is not enough, for the fleet's config.yaml is also the base of the agents' own. */
  #homesOnSharedGateway(): Set<string> {
    if (this.#sharedHomes) return this.#sharedHomes;
    const { fleet, sharedHome } = this;
    const hasGateway = this.serving(sharedHome).length > 0 || gatewayServing(fleet, sharedHome).kind === 'live';
    const homes = hasGateway ? homesServedBy(fleet, sharedHome) : [];
    return (this.#sharedHomes = new Set(homes.map((home) => fleet.files.realPath(home))));
  }

  #otherEnabledService(target: ServiceTarget): string | undefined {
    const service = this.find(target);
    const other = target.homes.flatMap((home) => this.serving(home)).find((one) => one.enabled && one !== service);
    if (!other) return undefined;
    return `${other.path ?? other.name} is enabled, and serves ${other.home} too. Keep that one, or run \`${other.commands.disable}\` first.`;
  }

  #profileServedApart({ name, homes }: ServiceTarget): string | undefined {
    const { fleet, sharedHome } = this;
    if (!homes.includes(sharedHome)) return undefined;
    const other = homesServedBy(fleet, sharedHome)
      .map((home) => liveGatewayAt(fleet, [home], gatewayServing))
      .find((live) => live && !fleet.files.samePath(live.home, sharedHome));
    return (
      other && `${name} would serve ${other.home} too, which ${other.description} serves. Stop that gateway first.`
    );
  }
}

export function agentById(fleet: Fleet, id: string): HermesAgent | undefined {
  return fleet.once(indexAgents).get(id);
}

function indexAgents({ allAgents }: Fleet): Map<string, HermesAgent> {
  return new Map(allAgents.map((agent) => [agent.id, agent]));
}

/** The ids of the agents that share this agent's gateway, its own included. */
export async function agentsServedWith(fleet: Fleet, agent: HermesAgent): Promise<string[]> {
  const services = await gatewayServices(fleet);
  const isShared = (one: HermesAgent): boolean =>
    services.isOnSharedGateway(one) || fleet.files.samePath(one.profileDir, services.sharedHome);
  return (isShared(agent) ? fleet.allAgents.filter(isShared) : [agent]).map(({ id }) => id);
}

/** The last lines that the agent's services logged, oldest first. Throws `CannotRun` if a log cannot be read. */
export async function readServiceLog(fleet: Fleet, agent: HermesAgent, range: LogRange): Promise<ServiceLogLine[]> {
  const services = await gatewayServices(fleet);
  const shared = services.isOnSharedGateway(agent) ? services.forHome(services.sharedHome) : [];
  const ofGateways = [...services.ownedBy(agent), ...shared].map(({ supervisor, name }) =>
    supervisorById(fleet, supervisor).logs(fleet, name, range),
  );
  const ofRole = agent.hasRole() ? roleUnits(fleet)?.logs(fleet, agent, range) : undefined;
  const lines = (await Promise.all([...ofGateways, ofRole ?? Promise.resolve([])])).flat();
  return lines.sort((a, b) => a.time - b.time).slice(Math.max(0, lines.length - range.lines));
}
