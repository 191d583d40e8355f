import {
  type Agent,
  type AgentContext,
  agentProbe,
  type Awaitable,
  BadFile,
  COMMON_PROBES,
  type Finding,
  messageOf,
} from 'pjangler';
import { counted, firstFew, moment, quote } from '#shared';
import { pushRemoteOf, pushTargetOf, submoduleOf } from '../backup-location.ts';
import { kindOf } from '../file-kinds.ts';
import {
  gitDirOfRuntime,
  type Head,
  isBackedByGit,
  isKnownToBePushed,
  isKnownToBeTreeOf,
  readHead,
} from '../git-files.ts';
import { type Index, readIndex } from '../git-index.ts';
import { type HeartbeatRecord, recordOrProblem } from '../heartbeat/record.ts';
import { IgnoreRules } from '../ignore-rules.ts';
import { commitsSince, lastSeenTips, Remote, trackingRefOf } from '../remote.ts';
import { Repository } from '../repository.ts';
import { type UnsavedFile, UnsavedMemory } from '../unsaved-memory.ts';
import { checkTrackedFiles, type TrackedFinding } from './tracked-files.ts';

type BranchFinding = Finding<'runtime.detached-head' | 'runtime.unpushed'>;

interface Runtime extends AgentContext {
  gitDir: string;
  head: Head;
  stored: HeartbeatRecord;
  memory: UnsavedMemory;
}

interface CheckResult {
  findings: (TrackedFinding | BranchFinding)[];
  unsaved: UnsavedFile[];
}

export const repository = agentProbe({
  id: 'runtime.repository',
  // The other two read .gitignore and profile.yaml, which are then not read again here.
  needs: ['runtime.presence', 'runtime.ignore-file', COMMON_PROBES.agentManifests],
  codes: {
    'runtime.volatile-tracked': {
      severity: 'warning',
      repair: 'safe',
      explanation:
        'Git tracks files that change all the time, so every checkpoint grows the backup. Scratch files are untracked and stay on disk. Databases and sessions are left to a person, who may be backing them up on purpose.',
      hint: 'Unless you mean to back them up, run `git rm --cached` on them in the runtime. They stay on disk.',
    },
    'runtime.secret-tracked': {
      severity: 'error',
      repair: 'manual',
      explanation: "Git tracks a secret, so it is in the runtime's history and probably on the remote.",
      hint: 'Rotate the credential. Then take it out of the file, or run `git rm --cached` on the file, and run `pj runtime checkpoint ID --apply`.',
    },
    'runtime.detached-head': {
      severity: 'error',
      repair: 'manual',
      explanation: 'The runtime is on no branch, as after `git submodule update`, so checkpoints have nowhere to go.',
      hint: 'In the runtime, keep the current commit with `git branch rescue`, switch to the branch that `git branch -vv` shows tracking the remote, and merge `rescue` into it.',
    },
    'runtime.unpushed': {
      severity: 'warning',
      repair: 'manual',
      explanation: 'The runtime has commits that its remote did not have when it was last reached.',
      hint: 'Run `pj runtime checkpoint ID --apply`: it pushes them, or says why it cannot.',
    },
    'runtime.backup-behind': {
      severity: 'error',
      repair: 'manual',
      state: 'degraded',
      explanation:
        "Memory differs from what was last pushed, and no git checkpoint has saved it for over two hours. So the checkpoints are not saving it, whether pj or the role's own script runs them.",
      hint: 'Run `pj runtime checkpoint ID --apply`: it saves the memory, or says why it cannot.',
    },
  },

  async check(context) {
    const { fleet, agent } = context;
    const gitDir = isBackedByGit(agent) && gitDirOfRuntime(fleet, agent);
    if (!gitDir) return [];
    const record = recordOrProblem(fleet, agent.id);
    const stored = record instanceof BadFile ? {} : record;
    const rules = new IgnoreRules(fleet, agent.runtimeDir, gitDir);
    const memory = new UnsavedMemory({ root: agent.runtimeDir, gitDir, rules, record: stored, now: fleet.now });
    const runtime = { gitDir, head: readHead(gitDir), stored, memory, ...context };

    const results = await Promise.all([checkIndex(runtime), checkBranch(runtime)]);
    const findings = results.flatMap((result) => result.findings);
    const unsaved = results.flatMap((result) => result.unsaved);
    const isExplained = findings.some(({ code }) => code === 'runtime.detached-head');
    return unsaved.length === 0 || isExplained ? findings : [...findings, backupBehind(agent, unsaved)];
  },
});

function backupBehind({ id, runtimeDir, paused }: Agent, unsaved: UnsavedFile[]): Finding<'runtime.backup-behind'> {
  const paths = [...new Set(unsaved.map(({ path }) => path))].sort();
  const since = new Date(unsaved.reduce((oldest, file) => Math.min(oldest, file.since), Infinity));
  return {
    code: 'runtime.backup-behind',
    // A paused agent takes no checkpoints, so nothing is broken.
    severity: paused ? 'warning' : undefined,
    message: `no git checkpoint has saved the changes to ${firstFew(paths)} since ${moment(since)}`,
    path: runtimeDir,
    hint: `Run \`pj runtime checkpoint ${quote(id)} --apply\`: it saves the memory, or says why it cannot.`,
  };
}

/** Every agent is checked at once, so the index is done with before anything is waited for. */
function checkIndex(runtime: Runtime): Awaitable<CheckResult> {
  const index = readIndex(runtime.gitDir);
  if (index) return checkIndexEntries(runtime, index);
  return gitIn(runtime)
    .trackedFiles()
    .then((files) => checkIndexEntries(runtime, { files }));
}

function checkIndexEntries(runtime: Runtime, { files, tree }: Index): Promise<CheckResult> {
  const { fleet, agent, memory } = runtime;
  const unstaged = memory.onDisk(files);
  const tracked = Promise.resolve(checkTrackedFiles(fleet, agent.runtimeDir, files));
  const pending = [tracked, stagedAndOverdue(runtime, tree)] as const;
  return Promise.all(pending).then(([findings, staged]) => ({ findings, unsaved: [...unstaged, ...staged] }));
}

/** A script's `git add` may work while its `git commit` fails. */
async function stagedAndOverdue(runtime: Runtime, indexTree: string | undefined): Promise<UnsavedFile[]> {
  const { gitDir, head, memory } = runtime;
  if (head.commit && indexTree && isKnownToBeTreeOf(gitDir, head.commit, indexTree)) return [];
  const staged = await gitIn(runtime).list(['diff', '--cached', '--name-only', '--diff-filter=d', '-z']);
  return memory.overdue(staged, { areStaged: true });
}

async function checkBranch(runtime: Runtime): Promise<CheckResult> {
  const { agent, gitDir, head, stored, options, memory } = runtime;
  const path = agent.runtimeDir;
  const lastPushedRef = stored.backup && trackingRefOf(stored.backup);
  if (!options.remote && (await isKnownToBePushed(gitDir, head, lastPushedRef))) return { findings: [], unsaved: [] };

  const git = gitIn(runtime);
  const branch = await git.git(['branch', '--show-current']);
  if (!branch) {
    return { findings: [{ code: 'runtime.detached-head', message: 'the runtime is on no branch', path }], unsaved: [] };
  }
  const remote = await pushRemoteOf(git, branch);
  const askedTips = options.remote ? await askForTips(runtime, git, branch) : undefined;
  const commits = await commitsBeyond(git, askedTips ?? (await lastSeenTips(git, remote)));
  if (commits.length === 0) return { findings: [], unsaved: [] };

  const committed = commits.flatMap(({ at, paths }) => paths.map((file) => ({ path: file, since: at })));
  const longCommitted = committed.filter((file) => file.since < memory.deadline && kindOf(file.path) === 'memory');
  const longUnchanged = memory.overdue([...new Set(committed.map((file) => file.path))]);
  const message = `${branch} has ${counted(commits.length, 'commit')} that ${remote} lacks`;
  return { findings: [{ code: 'runtime.unpushed', message, path }], unsaved: [...longCommitted, ...longUnchanged] };
}

/** Nothing if the answer is of no use without a fetch, which status may not make. */
async function askForTips(
  { fleet, agent, skip }: Runtime,
  git: Repository,
  branch: string,
): Promise<string[] | undefined> {
  try {
    const target = await pushTargetOf(git, branch, await submoduleOf(fleet, agent.runtimeDir));
    const remote = await Remote.ask(git, target);
    return (await remote.hasUnknownCommits()) ? undefined : remote.bases;
  } catch (error) {
    skip(`the backup of ${agent.id} could not be checked: ${messageOf(error)}`);
    return undefined;
  }
}

async function commitsBeyond(git: Repository, tips: string[]): Promise<{ at: number; paths: string[] }[]> {
  const log = await git.git(['log', '--format=%x01%ct', '--name-only', '--no-renames', '-z', ...commitsSince(tips)]);
  const [, ...records] = log.split('\x01');
  return records.map((record) => {
    const [seconds, ...paths] = record.replace('\0\n', '\0').split('\0');
    return { at: Number(seconds) * 1000, paths: paths.filter(Boolean) };
  });
}

function gitIn({ fleet, agent }: Runtime): Repository {
  return new Repository(agent.runtimeDir, fleet.env);
}
