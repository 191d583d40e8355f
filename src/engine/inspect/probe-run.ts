import { compiledValidator, violationsOf } from '../../fleet/schema.ts';
import {
  type AgentContext,
  type Awaitable,
  BadFile,
  type CodeInfo,
  type Finding,
  type Fleet,
  type HermesAgent,
  HOST,
  messageOf,
  type Probe,
  type ProbeContext,
  type ProbeOptions,
  type SkippedRow,
  type Vitals,
} from '../../probes/index.ts';
import { groupBy } from '../../shared/index.ts';
import { CORE_CODES, FILE_UNREADABLE } from '../core-codes.ts';
import { runWithWatchdog, waitAtMost } from '../deadline.ts';

const validateFindings = compiledValidator('findings');

export interface RaisedFinding extends Finding {
  subject: string;
  info: CodeInfo;
}

export interface ProbeInput {
  fleet: Fleet;
  agents: readonly HermesAgent[];
  options: ProbeOptions;
  measurements: Map<string, Vitals>;
}

/** A check that was skipped or crashed. */
export interface MissedCheck {
  /** The host stands for every agent. */
  subject: string;
  reason: string;
}

/** One probe over the fleet, and all that came of it. Whatever the probe does, this never throws. */
export class ProbeRun {
  readonly findings: RaisedFinding[] = [];
  readonly crashes: MissedCheck[] = [];
  readonly skips: (MissedCheck & { byChoice: boolean })[] = [];
  /** Subjects that the probes which need this one pass over. */
  readonly blocked = new Set<string>();
  #isOver = false;

  constructor(
    readonly plugin: string,
    readonly probe: Probe,
  ) {}

  async run(input: ProbeInput, needed: readonly ProbeRun[], queue: ProbeQueue): Promise<void> {
    for (const run of needed) run.blocked.forEach((subject) => this.blocked.add(subject));
    const earlier = groupBy(
      needed.flatMap((run) => run.findings),
      (finding) => finding.subject,
    );
    try {
      await queue.run(() => Promise.all(this.#startChecks(input, (subject) => earlier.get(subject) ?? [])));
    } catch (error) {
      this.crash(HOST, messageOf(error));
    }
    this.#isOver = true;
  }

  crash(subject: string, reason: string): void {
    this.crashes.push({ subject, reason });
  }

  /** One row for a reason that holds for several agents. */
  get skippedRows(): SkippedRow[] {
    return mergeAlike(this.skips).map(({ subject, reason }) => ({
      probe: this.probe.id,
      reason,
      subject: subject === HOST ? undefined : subject,
    }));
  }

  /** Returns the checks that are still at work. Most answer at once, and a promise for each would be slow. */
  #startChecks(
    { fleet, agents, options, measurements }: ProbeInput,
    earlier: ProbeContext['earlier'],
  ): Promise<void>[] {
    const { probe } = this;
    const skipFor =
      (subject: string): ProbeContext['skip'] =>
      (reason, { byChoice = false } = {}) => {
        this.skips.push({ subject, reason: String(reason), byChoice });
        return [];
      };
    if (probe.scope === 'fleet')
      return this.#check(HOST, () => probe.check({ fleet, options, earlier, skip: skipFor(HOST) }));
    return agents.flatMap((agent) => {
      if (this.blocked.has(agent.id)) return [];
      const record = (found: Vitals): void => {
        measurements.set(agent.id, mergeMeasurements(measurements.get(agent.id), found));
      };
      const skip = skipFor(agent.id);
      const contextFor = <Subject extends HermesAgent>(subject: Subject): AgentContext<Subject> => ({
        fleet,
        options,
        earlier,
        skip,
        agent: subject,
        record,
      });
      if (probe.needsRole === false) return this.#check(agent.id, () => probe.check(contextFor(agent)));
      return agent.hasRole() ? this.#check(agent.id, () => probe.check(contextFor(agent))) : [];
    });
  }

  #check(subject: string, check: () => Awaitable<Finding[]>): Promise<void>[] {
    try {
      const answer = check();
      if (!Array.isArray(answer)) return [this.#acceptLater(subject, answer)];
      this.#accept(subject, answer);
    } catch (error) {
      this.#fail(subject, error);
    }
    return [];
  }

  async #acceptLater(subject: string, answer: Awaitable<Finding[]>): Promise<void> {
    try {
      this.#accept(subject, await answer);
    } catch (error) {
      this.#fail(subject, error);
    }
  }

  #accept(subject: string, returned: unknown): void {
    if (this.#isOver) return;
    for (const finding of this.#verify(returned)) {
      this.#raise({
        ...finding,
        subject: finding.subject ?? subject,
        info: this.probe.codes[finding.code] as CodeInfo,
      });
    }
  }

  #fail(subject: string, error: unknown): void {
    if (this.#isOver) return;
    if (!(error instanceof BadFile)) return this.crash(subject, messageOf(error));
    this.#raise({ ...error.problem, code: FILE_UNREADABLE, subject, info: CORE_CODES[FILE_UNREADABLE] });
    this.skips.push({ subject, reason: 'a file cannot be read', byChoice: false });
  }

  #raise(finding: RaisedFinding): void {
    this.findings.push(finding);
    if (finding.info.blocks) this.blocked.add(finding.subject);
  }

  /** A plain copy of what the probe returned, which also proves that it is data. */
  #verify(returned: unknown): Finding[] {
    if (Array.isArray(returned) && returned.length === 0) return [];
    const findings = JSON.parse(JSON.stringify(returned) ?? 'null') as Finding[];
    const flaw = violationsOf(validateFindings, findings, 'the result')[0];
    if (flaw) throw new Error(`returned something malformed: ${flaw.message}`);
    const undeclared = findings.find(({ code }) => !Object.hasOwn(this.probe.codes, code));
    if (undeclared) throw new Error(`returned the code ${undeclared.code}, which it does not declare`);
    return findings;
  }
}

function mergeMeasurements(earlier: Vitals | undefined, later: Vitals): Vitals {
  const merged = { ...earlier, ...later };
  return earlier?.metrics && later.metrics ? { ...merged, metrics: [...earlier.metrics, ...later.metrics] } : merged;
}

/** One entry for each reason. A reason that holds for several subjects is put down to the host. */
export function mergeAlike(missedChecks: readonly MissedCheck[]): MissedCheck[] {
  const byReason = groupBy(missedChecks, ({ reason }) => reason);
  return [...byReason].map(([reason, [first, ...others]]) => ({
    reason,
    subject: first && others.length === 0 ? first.subject : HOST,
  }));
}

/** No further probe joins a batch that is this old. */
const BATCH_MS = 25;

interface WaitingProbe {
  start(): void;
  fail(error: unknown): void;
}

/**
 * Starts probes in short batches, each with a deadline. A batch shares one watchdog, which is a thread and costs more
 * than most probes do. Between two batches the event loop turns, so that the server can answer.
 */
export class ProbeQueue {
  readonly #waiting: WaitingProbe[] = [];

  constructor(private readonly timeoutMs: number) {}

  run(work: () => Promise<unknown>): Promise<unknown> {
    return new Promise((resolve, reject) => {
      const start = (): void => resolve(waitAtMost(this.timeoutMs, work()));
      if (this.#waiting.length === 0) setImmediate(() => this.#startBatch());
      this.#waiting.push({ start, fail: reject });
    });
  }

  #startBatch(): void {
    const closesAt = performance.now() + BATCH_MS;
    let current: WaitingProbe | undefined;
    try {
      runWithWatchdog(this.timeoutMs + BATCH_MS, () => {
        do {
          current = this.#waiting.shift();
          current?.start();
        } while (current && performance.now() < closesAt);
      });
    } catch (error) {
      current?.fail(error);
    }
    if (this.#waiting.length > 0) setImmediate(() => this.#startBatch());
  }
}
