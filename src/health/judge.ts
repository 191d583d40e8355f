// The one place where an agent is judged. It reads nothing: all comes from the evidence, the record and the time.

import { groupBy } from '../system/collections.ts';
import { MINUTE } from '../system/time.ts';
import type { AgentEvidence, Evidence } from './evidence.ts';
import { type AgentRecord, type HealthRecord, HISTORY_MS, newAgentRecord, type Outage } from './record.ts';
import { judgeFiles, judgeTools } from './rules/errors.ts';
import { findDeaths, judgeGateway, judgeUptime } from './rules/gateway.ts';
import { judgeJobs, scheduleKey } from './rules/jobs.ts';
import { judgeConfig, judgeModel, judgeTurns } from './rules/model.ts';
import { judgePlatforms, judgeReplies } from './rules/platforms.ts';
import { lastSignAt, type Rule, type RuleContext } from './rules/rule.ts';
import { judgeData, judgeMemory, judgeStore } from './rules/storage.ts';
import {
  type AgentHealth,
  type Cause,
  failing,
  type Fault,
  findingCode,
  HOST_SUBJECT,
  isFault,
  type LiveCheck,
  type Need,
  needKey,
  type Verdict,
  working,
} from './verdicts.ts';

/** These hold of an agent that is off on purpose, too. */
const RULES_AT_REST: Rule[] = [judgeConfig, judgeStore, judgeMemory, judgeData, judgeFiles];
const RULES: Rule[] = [
  ...[judgeGateway, judgeUptime, judgePlatforms, judgeReplies, judgeModel, judgeTurns, judgeJobs, judgeTools],
  ...RULES_AT_REST,
];

/** The needs and causes that a failing need accounts for. */
const ECHOES: Partial<Record<Need, (Need | Cause)[]>> = {
  gateway: ['uptime', 'platform', 'platform-gone', 'replies', 'turns', 'scheduler', 'job', 'tools'],
  config: [
    'model',
    'turns',
    'job-failed',
    'unreachable',
    'not-connected',
    'token-missing',
    'platform-not-started',
    'platform-gone',
    'error-repeats',
  ],
  platform: ['replies', 'job-undelivered', 'error-repeats'],
  model: ['turns', 'job-failed', 'error-repeats'],
  turns: ['error-repeats'],
  store: ['error-repeats'],
  scheduler: ['job', 'error-repeats'],
};
/** After a longer gap in the record, a fault that is seen again may have been over in between. */
const UNBROKEN_WATCH_MS = 20 * MINUTE;

export interface Judgement {
  /** By id. It includes the agents that have vanished, and `host` if its registry has. */
  agents: Map<string, AgentHealth>;
  /** The record after this look. A fault has ended when it is no longer among its agent's `faults` here. */
  record: HealthRecord;
}

interface JudgedAgent {
  agent: AgentEvidence;
  context: RuleContext;
  verdicts: Verdict[];
}

/** For a look that is not recorded. */
export function judgeAgents(evidence: Evidence, record: HealthRecord, now: number): Judgement['agents'] {
  return healthById(applyRules(evidence, record, now));
}

/** The next record has only the agents of the evidence, and those that have vanished. */
export function judge(evidence: Evidence, record: HealthRecord, now: number): Judgement {
  const cases = applyRules(evidence, record, now);
  const agents = healthById(cases);
  const next: HealthRecord = {
    ...record,
    judgedAt: now,
    agents: [],
    outages: record.outages.filter(({ until }) => now - until < HISTORY_MS),
    heals: record.heals.filter(({ at }) => now - at < HISTORY_MS),
    hadRegistry: evidence.hasRegistry || record.hadRegistry,
  };
  for (const { agent, context, verdicts } of cases) {
    const remembered = remember(agent, verdicts, context);
    next.agents.push(remembered);
    next.outages.push(...endedOutages(agent, context, remembered, record));
  }

  const addLoss = (id: string, fault: Fault): void => {
    agents.set(id, { id, verdicts: [fault], faults: [fault], isPaused: false });
  };
  for (const recorded of record.agents.filter((one) => evidence.vanished.includes(one.id) && hadAnything(one))) {
    const since = recorded.faults.find(({ cause }) => cause === 'agent-gone')?.since ?? record.judgedAt ?? now;
    const fault = { ...failing('agent-gone', { path: recorded.home }), since };
    addLoss(recorded.id, fault);
    const others = recorded.faults.filter(({ cause }) => cause !== 'agent-gone');
    next.agents.push({ ...recorded, faults: [...others, fault] });
  }
  if (record.hadRegistry && evidence.hasRegistry === false) addLoss(HOST_SUBJECT, failing('registry-gone'));
  return { agents, record: next };
}

function applyRules(evidence: Evidence, record: HealthRecord, now: number): JudgedAgent[] {
  const earlier = new Map(record.agents.map((agent) => [agent.id, agent]));
  const isUnbroken = now - (record.judgedAt ?? 0) < UNBROKEN_WATCH_MS;
  const cases = evidence.agents.map((agent): JudgedAgent => {
    const known = earlier.get(agent.id) ?? newAgentRecord(agent.id, agent.home);
    const recorded = { ...known, liveChecks: latestChecks(known.liveChecks, agent.liveChecks) };
    const context = { recorded, limits: evidence.limits, now };
    const verdicts = (isOff(agent) ? RULES_AT_REST : RULES).flatMap((rule) => rule(agent, context));
    return { agent, context, verdicts: verdicts.map((verdict) => withFirstSign(verdict, recorded, isUnbroken)) };
  });
  settleSuspicions(cases.filter(({ agent }) => agent.gateway.isShared));
  return cases.map(({ agent, context, verdicts }) => ({ agent, context, verdicts: markEchoes(agent, verdicts) }));
}

function healthById(cases: readonly JudgedAgent[]): Judgement['agents'] {
  return new Map(
    cases.map(({ agent, verdicts }) => {
      const faults = verdicts.filter(isFault).filter(({ isEcho }) => !isEcho);
      const isPaused = agent.isPaused || agent.isParked || agent.emergencyStop !== undefined;
      return [agent.id, { id: agent.id, verdicts, faults, isPaused }];
    }),
  );
}

/** A paused agent that runs all the same is checked. */
function isOff({ isPaused, isParked, gateway }: AgentEvidence): boolean {
  return isParked || (isPaused && gateway.kind === 'absent');
}

function hadAnything({ servedAt, holdings }: AgentRecord): boolean {
  return [servedAt, holdings.memory, holdings.jobs, holdings.conversations?.messages].some(Boolean);
}

function latestChecks(recorded: readonly LiveCheck[], fresh: readonly LiveCheck[]): LiveCheck[] {
  const key = ({ need, name }: LiveCheck): string => (need === 'model' ? need : name);
  const inOrder = [...recorded, ...fresh].sort((a, b) => a.at - b.at);
  return [...new Map(inOrder.map((check) => [key(check), check])).values()];
}

function isSameFault(a: Fault, b: Fault): boolean {
  return needKey(a) === needKey(b) && findingCode(a) === findingCode(b);
}

/** Hermes overwrites most of its times with each new attempt. */
function withFirstSign(verdict: Verdict, { faults }: AgentRecord, isUnbroken: boolean): Verdict {
  if (!isFault(verdict) || (verdict.since !== undefined && !isUnbroken)) return verdict;
  const before = faults.find((fault) => isSameFault(fault, verdict));
  return before ? { ...verdict, since: Math.min(before.since, verdict.since ?? Infinity) } : verdict;
}

/** A fault that could be any agent's is settled once it is known to be one's, or all the others are cleared of it. */
function settleSuspicions(cases: { verdicts: Verdict[] }[]): void {
  const byNeed = groupBy(
    cases.flatMap(({ verdicts }) => verdicts),
    needKey,
  );
  const settle = (suspicion: Fault): Verdict => {
    const { need, name, cause, since = 0, evidence } = suspicion;
    const others = (byNeed.get(needKey(suspicion)) ?? []).filter((verdict) => verdict !== suspicion);
    const culprits = others.filter(isFault).filter(({ state }) => state === 'failing');
    if (need === 'store') return culprits.length > 0 ? working(need, { name }) : suspicion;
    if (cause !== 'token-rejected') return suspicion;
    // Each bot logs once that its token is revoked.
    const revoked = culprits.filter((other) => other.cause === cause && lastSignAt(other) >= since);
    if (revoked.length >= (evidence.count ?? 1)) return working(need, { name });
    const hasWorkedThroughout = (other: Verdict): boolean => other.state === 'working' && (other.since ?? 0) < since;
    return others.every(hasWorkedThroughout) ? { ...suspicion, state: 'failing' } : suspicion;
  };
  for (const one of cases) {
    one.verdicts = one.verdicts.map((verdict) =>
      isFault(verdict) && verdict.state === 'unknown' && lastSignAt(verdict) > 0 ? settle(verdict) : verdict,
    );
  }
}

/** A waived fault hides nothing, for its owner holds it to be harmless. */
function markEchoes({ waivedCodes, jobs }: AgentEvidence, verdicts: Verdict[]): Verdict[] {
  const faults = verdicts.filter(isFault);
  if (faults.length < 2) return verdicts;
  const causes = faults.filter(
    (fault) => fault.state === 'failing' && fault.severity === 'error' && !waivedCodes.includes(findingCode(fault)),
  );
  const isEchoOf = (cause: Fault, fault: Fault): boolean => {
    if (cause.need === 'model' && fault.need === 'model') return cause.name !== undefined && fault.name === undefined;
    if (fault.need === 'files') return fault.evidence.path === cause.evidence.path && cause.need === 'scheduler';
    const isScriptError =
      fault.cause === 'job-failed' && jobs.some((job) => job.id === fault.name && job.hasScriptFailed);
    const echoes = ECHOES[cause.need] ?? [];
    return echoes.includes(fault.need) || (echoes.includes(fault.cause) && !isScriptError);
  };
  return verdicts.map((verdict) =>
    isFault(verdict) && causes.some((cause) => isEchoOf(cause, verdict)) ? { ...verdict, isEcho: true } : verdict,
  );
}

function remember(agent: AgentEvidence, verdicts: readonly Verdict[], { recorded, now }: RuleContext): AgentRecord {
  const present = verdicts.filter(isFault).map((fault) => ({ ...fault, since: fault.since ?? now }));
  const couldNotTell = (fault: Fault): boolean =>
    verdicts.some(({ state, need, name }) => {
      if (state !== 'unknown') return false;
      if (need === 'files') return fault.state === 'failing';
      const isThatNeed = need === fault.need || (need === 'platform' && fault.cause === 'platform-gone');
      return isThatNeed && (name === undefined || name === fault.name);
    });
  const absent = recorded.faults.filter((fault) => !present.some((one) => isSameFault(one, fault)));
  const hidden = absent.filter((fault) => fault.cause !== 'agent-gone' && couldNotTell(fault));
  const isReplaced = (fault: Fault): boolean => present.some((one) => needKey(one) === needKey(fault));
  const mended = isOff(agent) ? [] : absent.filter((fault) => !hidden.includes(fault) && !isReplaced(fault));
  const mendedUpTo = mended.flatMap((fault) =>
    fault.evidence.lastAt ? [[needKey(fault), fault.evidence.lastAt] as const] : [],
  );

  const lost = present.filter(({ need }) => need === 'data').map(({ name }) => name);
  const measured = Object.entries(agent.holdings).filter(([part, size]) => size !== undefined && !lost.includes(part));
  const connected = verdicts.flatMap(({ state, need, name }) =>
    state === 'working' && need === 'platform' && name ? [name] : [],
  );
  const isFirstSight = recorded.servedAt === undefined;
  const schedules = agent.jobs
    .filter(({ isEnabled }) => isEnabled && !isOff(agent) && !agent.emergencyStop)
    .map(scheduleKey);
  return {
    ...recorded,
    home: agent.home,
    servedAt: agent.gateway.kind === 'live' ? now : recorded.servedAt,
    platforms: [...new Set([...recorded.platforms, ...connected])].filter(
      (name) => !agent.turnedOffPlatforms.includes(name),
    ),
    holdings: { ...recorded.holdings, ...Object.fromEntries(measured) },
    scheduledSince: Object.fromEntries(
      schedules.map((key) => [key, recorded.scheduledSince[key] ?? (isFirstSight ? 0 : now)]),
    ),
    mendedUpTo: { ...recorded.mendedUpTo, ...Object.fromEntries(mendedUpTo) },
    faults: [...present, ...hidden],
  };
}

function endedOutages(
  agent: AgentEvidence,
  { recorded, now }: RuleContext,
  next: AgentRecord,
  record: HealthRecord,
): Outage[] {
  const { id, gateway } = agent;
  const endedBy = (since: number): Outage['endedBy'] => {
    if (isOff(agent)) return 'pause';
    if (record.heals.some((heal) => heal.agent === id && heal.at >= since && heal.outcome !== 'failed')) return 'heal';
    return gateway.kind === 'live' && gateway.process.startedAt > since ? 'restart' : 'itself';
  };
  const wasOutage = (fault: Fault): boolean =>
    fault.state === 'failing' && (fault.severity === 'error' || fault.need === 'model');
  const ended = recorded.faults
    .filter((fault) => wasOutage(fault) && !fault.isEcho && !next.faults.some((one) => isSameFault(one, fault)))
    .map(({ cause, name, since }): Outage => ({ agent: id, cause, name, since, until: now, endedBy: endedBy(since) }));

  // Between two looks a gateway can die and be brought back.
  const wasSeenDown = recorded.faults.some(({ need }) => need === 'gateway');
  if (gateway.kind === 'absent' || wasSeenDown || recorded.servedAt === undefined) return ended;
  const unseen = findDeaths(agent.problems).filter(({ time }) => time > (recorded.servedAt ?? now) && time <= now);
  const asOutage = ({ time, cause }: (typeof unseen)[number]): Outage => ({
    agent: id,
    cause: cause === 'keeps-dying' ? 'gateway-died' : cause,
    since: time,
    until: Math.max(time, gateway.process.startedAt),
    endedBy: 'restart',
  });
  return [...ended, ...unseen.map(asOutage)];
}
