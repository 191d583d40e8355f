// The ways in: judge the agents, or judge them and remember the result.

import type { Fleet } from '../fleet/fleet.ts';
import type { HermesAgent } from '../fleet/hermes-agent.ts';
import { hermesHost } from '../hermes/gateway/host.ts';
import { knownSecrets } from '../hermes/secrets.ts';
import { remember } from '../system/collections.ts';
import { BadFile, messageOf } from '../system/errors.ts';
import { MINUTE } from '../system/time.ts';
import { type Evidence, gatherEvidence, healthLimits } from './evidence.ts';
import { judge, judgeAgents, type Judgement } from './judge.ts';
import { askServices, type LiveAnswers } from './live.ts';
import {
  type AgentRecord,
  emptyHealthRecord,
  type HealthRecord,
  newAgentRecord,
  type Outage,
  readHealthRecord,
  updateHealthRecord,
} from './record.ts';
import { nextCostTotals } from './spending.ts';
import { type AgentHealth, type Fault, HOST_SUBJECT, type LiveCheck } from './verdicts.ts';

const MAX_QUOTED_LENGTH = 240;
/** Searching text for secrets takes time, and far more than this is never shown. */
const MAX_SEARCHED_LENGTH = 20_000;
/** A record that is further ahead than this was written under a wrong clock. */
const LONGEST_LOOK_MS = 5 * MINUTE;

export interface HealthOptions {
  /** What the services have just said, by the agent's id. Recorded checks count too. */
  liveChecks?: ReadonlyMap<string, readonly LiveCheck[]>;
  /** Checks every page of each store. */
  deep?: boolean;
}

export interface RecordOptions extends HealthOptions {
  /** Agents that pj has just changed on purpose, as by a restore or a rollback. What that took from them is no loss. */
  intended?: readonly string[];
}

export interface Health extends Judgement {
  /** Why the record could not be written, as on a full disk. */
  unsaved?: string;
}

/** Judges every agent, and writes nothing. */
export async function judgeHealth(fleet: Fleet, options: HealthOptions = {}): Promise<Health> {
  return look(fleet, fleet.once(recordAtThisLook), options);
}

/** Judges every agent, and writes the record. It gives the verdicts even if that cannot be written. */
export async function recordHealth(fleet: Fleet, options: RecordOptions = {}): Promise<Health> {
  let health: Health | undefined;
  try {
    await updateHealthRecord(fleet, async (stored) => {
      const now = fleet.now.getTime();
      const intended = new Set(options.intended);
      const agents = stored.agents.map((agent) => (intended.has(agent.id) ? withChangeIntended(agent, now) : agent));
      const record = { ...stored, agents };
      health = await look(fleet, record, options, true);
      const aheadMs = (stored.judgedAt ?? 0) - now;
      const isOvertaken = aheadMs > 0 && aheadMs < LONGEST_LOOK_MS && !options.liveChecks?.size;
      if (isOvertaken) return record;
      return (health.record = {
        ...withoutSecrets(fleet, health.record),
        costs: await nextCostTotals(fleet, record.costs),
      });
    });
    return health as Health;
  } catch (error) {
    return { ...(health ?? (await judgeHealth(fleet, options))), unsaved: messageOf(error) };
  }
}

export interface AgentOptions {
  /** Asks the services too. */
  remote?: boolean;
  deep?: boolean;
}

/** One agent's verdicts, worked out once for this look at the host. `undecided` are the live checks that told nothing. */
export async function agentHealth(
  fleet: Fleet,
  agent: HermesAgent,
  { remote = false, deep = false }: AgentOptions = {},
): Promise<AgentHealth & Pick<LiveAnswers, 'undecided'>> {
  const hermes = hermesHost(fleet);
  // The agents of a shared gateway are judged together, for one's fault may clear another.
  const isShared = hermes.isShared(hermes.serving(hermes.homeOf(agent)).gatewayHome);
  const key = `${remote} ${deep} ${isShared ? '' : agent.id}`;
  const { agents, undecided } = await remember(fleet.once(newJudgements), key, async () => {
    const together = isShared ? agentsOfSharedGateway(fleet) : [agent];
    const answers = remote ? await askServices(fleet, together) : undefined;
    const record = fleet.once(recordAtThisLook);
    const evidence = await gatherAll(fleet, together, record, { deep, liveChecks: answers?.checks });
    const own = together.flatMap(({ id }) => fleet.onceFor(record, recordsById).get(id) ?? []);
    const agents = judgeAgents(
      evidence,
      { ...emptyHealthRecord(), judgedAt: record.judgedAt, agents: own },
      fleet.now.getTime(),
    );
    return { agents, undecided: answers?.undecided ?? [] };
  });
  return { ...(agents.get(agent.id) as AgentHealth), undecided: undecided.filter((one) => one.agent === agent.id) };
}

/** The agents that have vanished, and `host` if its registry has. */
export function vanishedAgents(fleet: Fleet): AgentHealth[] {
  const record = fleet.once(recordAtThisLook);
  const evidence = { limits: healthLimits(fleet), agents: [], ...gatherHost(fleet, record) };
  return [...judge(evidence, record, fleet.now.getTime()).agents.values()];
}

/** The record once the agent's present state, or its absence, is taken as intended. For `host`, that is the registry's. */
export function withPresentAccepted(fleet: Fleet, record: HealthRecord, id: string): HealthRecord {
  if (id === HOST_SUBJECT) return { ...record, hadRegistry: false };
  const now = fleet.now.getTime();
  const others = record.agents.filter((agent) => agent.id !== id);
  const agent = fleet.findAgent(id);
  const before = record.agents.find((one) => one.id === id) ?? newAgentRecord(id, agent?.hermesHome ?? '');
  const isLoss = ({ need }: Fault): boolean => need === 'data' || need === 'home';
  const ended = before.faults
    .filter(isLoss)
    .map(({ cause, name, since }): Outage => ({ agent: id, cause, name, since, until: now, endedBy: 'accept' }));
  const faults = before.faults.filter((fault) => !isLoss(fault));
  const accepted = { ...before, acceptedAt: now, servedAt: undefined, platforms: [], holdings: {}, faults };
  return { ...record, agents: agent ? [...others, accepted] : others, outages: [...record.outages, ...ended] };
}

/** Text from the host as one short line. Secrets go first, since a token that is cut short is no longer recognised. */
export function quotable(fleet: Fleet, text = ''): string {
  if (text === '') return '';
  const line = knownSecrets(fleet).scrub(text.slice(0, MAX_SEARCHED_LENGTH)).replace(/\s+/g, ' ').trim();
  return line.length > MAX_QUOTED_LENGTH ? `${[...line].slice(0, MAX_QUOTED_LENGTH).join('')}…` : line;
}

/** What the agent had is forgotten, but for what was lost already: a change of pj's must not cover that up. */
function withChangeIntended(agent: AgentRecord, now: number): AgentRecord {
  const isLost = ([part]: [string, unknown]): boolean =>
    agent.faults.some(({ cause, name }) => cause === 'data-lost' && name === part);
  const holdings = Object.fromEntries(Object.entries(agent.holdings).filter(isLost));
  return { ...agent, acceptedAt: now, platforms: [], holdings };
}

async function look(fleet: Fleet, record: HealthRecord, options: RecordOptions, forRecord = false): Promise<Health> {
  const evidence = await gatherAll(fleet, fleet.allAgents, record, { ...options, forRecord });
  const { vanished, hasRegistry } = gatherHost(fleet, record);
  const unintended = vanished.filter((id) => !options.intended?.includes(id));
  return judge({ ...evidence, vanished: unintended, hasRegistry }, record, fleet.now.getTime());
}

async function gatherAll(
  fleet: Fleet,
  agents: readonly HermesAgent[],
  record: HealthRecord,
  { liveChecks, ...options }: HealthOptions & { forRecord?: boolean },
): Promise<Evidence> {
  const evidence: Evidence = { limits: fleet.once(healthLimits), agents: [], vanished: [] };
  for (const agent of agents) {
    const own = { recorded: fleet.onceFor(record, recordsById).get(agent.id), liveChecks: liveChecks?.get(agent.id) };
    evidence.agents.push(await gatherEvidence(fleet, agent, { judgedAt: record.judgedAt, ...options, ...own }));
  }
  return evidence;
}

/** An agent whose home is still there has only been renamed in the registry, retired, or taken out of it. */
function gatherHost(fleet: Fleet, record: HealthRecord): Pick<Evidence, 'vanished' | 'hasRegistry'> {
  const isRetired = (id: string): boolean =>
    fleet.exceptions.some((exception) => exception.id === id && exception.retired);
  const isGone = ({ id, home }: AgentRecord): boolean =>
    !fleet.findAgent(id) && !isRetired(id) && hermesHost(fleet).home(home).isGone;
  return {
    vanished: record.agents.filter(isGone).map(({ id }) => id),
    hasRegistry: fleet.files.exists(fleet.paths.registry),
  };
}

function agentsOfSharedGateway(fleet: Fleet): HermesAgent[] {
  const hermes = hermesHost(fleet);
  return fleet.allAgents.filter((agent) => hermes.isShared(hermes.serving(hermes.homeOf(agent)).gatewayHome));
}

function withoutSecrets(fleet: Fleet, record: HealthRecord): HealthRecord {
  const clean = (agent: AgentRecord): AgentRecord => ({
    ...agent,
    faults: agent.faults.map((fault) => ({
      ...fault,
      evidence: { ...fault.evidence, words: quotable(fleet, fault.evidence.words) || undefined },
    })),
  });
  return { ...record, agents: record.agents.map(clean) };
}

/** A record that cannot be read is reported by itself, and the agents are judged without it. */
function recordAtThisLook(fleet: Fleet): HealthRecord {
  try {
    return readHealthRecord(fleet);
  } catch (error) {
    if (error instanceof BadFile) return emptyHealthRecord();
    throw error;
  }
}

function recordsById(_fleet: Fleet, record: HealthRecord): Map<string, AgentRecord> {
  return new Map(record.agents.map((agent) => [agent.id, agent]));
}

function newJudgements(): Map<string, Promise<Pick<Judgement, 'agents'> & Pick<LiveAnswers, 'undecided'>>> {
  return new Map();
}
