import { type Agent, type Fleet, type HermesAgent, wasTurnedOffByPause } from 'pjangler';
import { groupBy, hasOwnEnvFile } from '#shared';
import { systemdSection } from './contract.ts';
import { gatewayModel, gatewayUnitNameOf, gatewayUnits, usesSharedGateway } from './gateways/units.ts';
import { hostTimerOf, whyOwnTimerStays } from './host-timer.ts';
import { DEFAULT_GATEWAY, KINDS, type UnitKind, usualUnitName } from './unit-kinds.ts';
import { searchPath } from './units/search-path.ts';
import { isReadyToRun, type Unit, unitNamed } from './units/unit.ts';

/** One kind of unit that an agent may have. The unit need not exist. */
export interface AgentUnit {
  kind: UnitKind;
  unit: Unit;
  isInEntry: boolean;
  /**
   * `outgoing` is a checkpoint timer beside a heartbeat, `contested` is named by another entry too, and `replaced` is
   * the gateway of an agent that the shared gateway serves. `on-host-timer` is a heartbeat that the host timer runs.
   */
  status: 'wanted' | 'unwanted' | 'retired' | 'outgoing' | 'contested' | 'replaced' | 'on-host-timer';
}

/** The contract asks for a heartbeat, and the agent has a checkpoint timer. */
export interface TimerMigration {
  stage: 'legacy' | 'mixed';
  heartbeat: AgentUnit;
  checkpoint: AgentUnit;
}

export interface AgentUnits {
  all: AgentUnit[];
  wanted: AgentUnit[];
  /** Absent if the contract lists it among the shared units. */
  gateway?: AgentUnit;
  migration?: TimerMigration;
}

export function unitsOf(fleet: Fleet, agent: HermesAgent): AgentUnits {
  return fleet.onceFor(agent, findUnits);
}

function findUnits(fleet: Fleet, agent: HermesAgent): AgentUnits {
  const found = agent.hasRole() ? unitsOfRole(fleet, agent) : { all: [gatewayOfProfile(fleet, agent)] };
  const shared = fleet.once(sharedUnitNames);
  const all = found.all.filter(({ unit }) => !shared.includes(unit.name));
  return {
    all,
    wanted: all.filter(({ status }) => status === 'wanted'),
    gateway: all.find(({ kind }) => kind === 'gateway'),
    migration: found.migration,
  };
}

/** A profile needs no unit: it may be used only in a terminal, or its gateway may run in a container. */
function gatewayOfProfile(fleet: Fleet, agent: HermesAgent): AgentUnit {
  let unit = unitNamed(fleet, gatewayUnitNameOf(fleet, agent));
  if (!unit.exists) unit = gatewayOfAnyName(fleet, agent) ?? unit;
  const statusIfOwn = unit.exists ? 'wanted' : 'unwanted';
  return {
    kind: 'gateway',
    unit,
    isInEntry: false,
    status: usesSharedGateway(fleet, agent) ? 'replaced' : statusIfOwn,
  };
}

function gatewayOfAnyName(fleet: Fleet, { hermesHome }: HermesAgent): Unit | undefined {
  const candidates = fleet.once(unownedGatewaysByHome).get(fleet.files.realPath(hermesHome)) ?? [];
  return (candidates.find(({ unit }) => unit.isEnabled) ?? candidates[0])?.unit;
}

function unownedGatewaysByHome(fleet: Fleet): Map<string, { unit: Unit }[]> {
  const unowned = [...gatewayUnits(fleet).values()].filter(({ owner }) => !owner);
  return groupBy(unowned, ({ namedHome }) => fleet.files.realPath(namedHome));
}

function unitsOfRole(fleet: Fleet, agent: Agent): Pick<AgentUnits, 'all' | 'migration'> {
  const gateway = unitOfRole(fleet, agent, 'gateway');
  const consumer = unitOfRole(fleet, agent, 'consumer');
  const heartbeat = unitOfRole(fleet, agent, 'heartbeat');
  const checkpoint = unitOfRole(fleet, agent, 'checkpoint');
  const migration = migrationOf(fleet, heartbeat, checkpoint);
  if (migration) {
    heartbeat.status = migration.stage === 'legacy' ? 'unwanted' : 'wanted';
    checkpoint.status = migration.stage === 'legacy' ? 'wanted' : 'outgoing';
  } else if (canUseHostTimer(fleet, agent, heartbeat) && !whyOwnTimerStays(fleet, agent, heartbeat.unit)) {
    heartbeat.status = 'on-host-timer';
  }
  return { all: [gateway, consumer, heartbeat, checkpoint], migration };
}

/** Whether the contract asks for the host timer in place of this heartbeat timer. */
export function canUseHostTimer(fleet: Fleet, agent: Agent, { status }: AgentUnit): boolean {
  return hostTimerOf(fleet) !== undefined && !agent.isReporter && (status === 'wanted' || status === 'unwanted');
}

function unitOfRole(fleet: Fleet, agent: Agent, kind: UnitKind): AgentUnit {
  const nameInEntry = agent.entry.systemd?.[KINDS[kind].key];
  const name = kind === 'gateway' ? gatewayUnitNameOf(fleet, agent) : nameInEntry || usualUnitName(agent.id, kind);
  const found = { kind, unit: unitNamed(fleet, name), isInEntry: Boolean(nameInEntry) };
  return { status: statusOf(fleet, agent, found), ...found };
}

function statusOf(
  fleet: Fleet,
  agent: Agent,
  { kind, unit, isInEntry }: Omit<AgentUnit, 'status'>,
): AgentUnit['status'] {
  const claims = unit.name === usualUnitName(agent.id, kind) ? [] : (fleet.once(unitClaims).get(unit.name) ?? []);
  if (claims.some(({ id }) => id !== agent.id)) return 'contested';
  if (kind === 'gateway' && usesSharedGateway(fleet, agent)) return 'replaced';
  if (systemdSection.of(fleet).retired_units.includes(KINDS[kind].contractName)) return 'retired';
  const isWanted = agent.isReporter ? isInEntry && unit.exists : isInEntry || isRequiredByContract(fleet, kind);
  return isWanted ? 'wanted' : 'unwanted';
}

export function isRequiredByContract(fleet: Fleet, kind: UnitKind): boolean {
  const { required_units, fallback } = systemdSection.of(fleet);
  if (!required_units.includes(KINDS[kind].contractName)) return false;
  if (KINDS[kind].type === 'service') return true;
  const timerOfModel = fleet.contract.service_model === 'systemd-checkpoint' ? 'checkpoint' : 'heartbeat';
  return fallback && kind === timerOfModel;
}

function migrationOf(fleet: Fleet, heartbeat: AgentUnit, checkpoint: AgentUnit): TimerMigration | undefined {
  const isPresent = ({ isInEntry, unit }: AgentUnit): boolean => isInEntry || unit.exists;
  if (fleet.contract.service_model === 'systemd-checkpoint') return undefined;
  if (heartbeat.status !== 'wanted' || checkpoint.status === 'contested' || !isPresent(checkpoint)) return undefined;
  return { stage: isPresent(heartbeat) ? 'mixed' : 'legacy', heartbeat, checkpoint };
}

/** The timer that a scrum master had before heartbeats. */
export function oldSentinelTimer(fleet: Fleet, { id }: Agent): Unit {
  return unitNamed(fleet, `hermes-${id}-continuous-ticket-sentinel.timer`);
}

/** Every unit that is this agent's alone and has a file, asked for or not. */
export function presentUnits(fleet: Fleet, agent: HermesAgent): Unit[] {
  const own = unitsOf(fleet, agent).all.flatMap(({ status, unit }) => (status === 'contested' ? [] : [unit]));
  if (agent.hasRole()) own.push(oldSentinelTimer(fleet, agent));
  return own.filter((unit) => unit.exists || unit.service.exists);
}

/** The units that belong to the host and to no one agent. */
export function sharedUnitNames(fleet: Fleet): string[] {
  if (!fleet.registry) return [];
  const names = new Set(systemdSection.of(fleet).shared_units);
  if (fleet.once(gatewayModel) === 'host') names.add(DEFAULT_GATEWAY);
  // Until it is installed, the plugin that runs ticks reports it.
  const hostTimer = hostTimerOf(fleet);
  if (hostTimer && isReadyToRun(fleet, hostTimer)) names.add(hostTimer.name);
  return [...names];
}

/** The timers and services that pj has installed for itself. A timer speaks for its service. */
export function ownUnitNames(fleet: Fleet): string[] {
  const { files } = searchPath(fleet);
  const runsPj = (name: string): boolean =>
    unitNamed(fleet, name).service.command?.words[1]?.value.endsWith('/bin/run.js') ?? false;
  const hasTimer = (name: string): boolean => name.endsWith('.service') && files.has(name.replace(/service$/, 'timer'));
  return [...files.keys()].filter((name) => name.startsWith('pj-') && !hasTimer(name) && runsPj(name));
}

/** A timer with its service, or a service alone. */
export function partsOf(unit: Unit): Unit[] {
  return unit.isTimer ? [unit, unit.service] : [unit];
}

/** No contract asks for the gateway of a plain profile, so it should run only if its owner enabled it. */
export function shouldRun(fleet: Fleet, agent: HermesAgent, { kind, unit }: AgentUnit): boolean {
  if (agent.paused) return false;
  if (agent.hasRole()) return kind !== 'gateway' || agent.chats;
  return unit.isEnabled || wasTurnedOffByPause(fleet, unit.name);
}

/** A role's gateway without its .env has no bot token, and would only crash. */
export function lacksSecrets(fleet: Fleet, agent: HermesAgent, { kind, unit }: AgentUnit): boolean {
  if (kind !== 'gateway' || !agent.hasRole() || hasOwnEnvFile(fleet, agent)) return false;
  return unit.all('LoadCredentialEncrypted').length === 0;
}

/** The agents whose entries name each unit. */
export function unitClaims({ agents, exceptions }: Fleet): Map<string, { id: string }[]> {
  const claims = [...agents, ...exceptions.filter(({ retired }) => !retired)].flatMap(({ id, entry }) =>
    Object.values(KINDS).map(({ key }) => ({ id, name: entry.systemd?.[key] ?? '' })),
  );
  return groupBy(
    claims.filter(({ name }) => name),
    ({ name }) => name,
  );
}
