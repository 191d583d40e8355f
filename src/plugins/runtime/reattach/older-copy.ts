// Tells a file that has moved on from the remote's version from one that never had it.

import { dirname, join } from 'node:path';
import type { Fleet } from 'pjangler';
import { escapeRegExp, HOME_PATHS, MIB, templateScaffolds } from '#shared';
import { isNote, kindOf } from '../file-kinds.ts';
import { pointerTarget } from '../lfs.ts';
import { nonBlankLinesOf, textIfReadable } from '../read-files.ts';
import type { Repository } from '../repository.ts';

const MAX_TEXT_BYTES = 16 * MIB;

/** What tells an older copy, besides the remote's history. */
export interface AgeEvidence {
  scaffolds: readonly string[];
  /** The paths that stopped the last attempt. */
  refused: readonly string[];
}

/** Why the file on disk, which would become `blob`, must not replace the remote's. Nothing if it may. */
export async function whyOlderThanRemote(
  repository: Repository,
  path: string,
  blob: string,
  evidence: AgeEvidence,
): Promise<string | undefined> {
  if (kindOf(path) === 'scratch') return undefined;
  const text = textIfReadable(join(repository.root, path), MAX_TEXT_BYTES);
  if (text?.trim() === '') return 'it is empty';
  if (text && isFromScaffold(evidence.scaffolds, path, text)) return "it is the scaffold's";
  const search = ['log', '-1', '--format=%h', '--no-patch', '--full-history', '-m', `--find-object=${blob}`];
  if (await repository.git([...search, 'HEAD', '--', path])) return 'it equals an earlier version';

  // The agent goes on writing to an older copy, which hides its age and brings none of the newer memory back.
  const remoteText = await repository.git(['cat-file', 'blob', `HEAD:${path}`]);
  const onDisk = significantLinesOf(path, text ?? '');
  const lost = [...significantLinesOf(path, remoteText)].filter((line) => !onDisk.has(line));
  if (lost.length === 0) return undefined;
  if (evidence.refused.includes(path)) return "it still lacks lines of the remote's";
  const isText = text !== undefined && !text.includes('\0') && !pointerTarget(remoteText);
  if (!isText || kindOf(path) !== 'memory') return undefined;
  const isOlder =
    isScaffoldWithAdditions(scaffoldVersionsOf(evidence.scaffolds, path), onDisk, lost) ||
    (await lacksLaterLines(repository, path, remoteText, lost));
  return isOlder ? "it lacks lines of the remote's" : undefined;
}

/** A job's times and counts change at every run, so only the loss of a job counts. */
function significantLinesOf(path: string, text: string): Set<string> {
  return path === HOME_PATHS.jobs ? new Set(text.match(/"id":\s*"[^"]*"/g)) : nonBlankLinesOf(text);
}

function isScaffoldWithAdditions(scaffoldVersions: string[], onDisk: Set<string>, lost: string[]): boolean {
  return scaffoldVersions.some((scaffoldText) => {
    const scaffoldLines = [...nonBlankLinesOf(scaffoldText)];
    const isKept = (scaffoldLine: string): boolean => [...onDisk].some((line) => lineMatches(scaffoldLine, line));
    const isLearned = (line: string): boolean => !scaffoldLines.some((scaffoldLine) => lineMatches(scaffoldLine, line));
    return scaffoldLines.length > 0 && scaffoldLines.every(isKept) && lost.some(isLearned);
  });
}

/**
 * Notes and jobs may lose no line that came after the file's first version. Other files are edited more freely, so
 * one counts as older only if it has nothing of the remote's last change.
 */
async function lacksLaterLines(
  repository: Repository,
  path: string,
  remoteText: string,
  lost: string[],
): Promise<boolean> {
  const [, ...earlierCommits] = await repository.lines(['rev-list', 'HEAD', '--', path]);
  const [previous, first] = [earlierCommits[0], earlierCommits.at(-1)];
  if (!previous || !first) return false;
  const linesAt = async (commit: string): Promise<Set<string>> =>
    significantLinesOf(path, (await repository.ask(['cat-file', 'blob', `${commit}:${path}`])) ?? '');

  const previousLines = await linesAt(previous);
  if (isNote(path) || path === HOME_PATHS.jobs) {
    const firstLines = await linesAt(first);
    return lost.some((line) => !firstLines.has(line) || !previousLines.has(line));
  }
  const lastAdded = [...significantLinesOf(path, remoteText)].filter((line) => !previousLines.has(line));
  const lostLines = new Set(lost);
  return lastAdded.length > 0 && lastAdded.every((line) => lostLines.has(line));
}

/** Every folder from which the provisioner may have seeded this runtime. */
export async function scaffoldsOf(fleet: Fleet, runtimeDir: string): Promise<string[]> {
  const inTemplate = await templateScaffolds(fleet);
  return [join(dirname(runtimeDir), '.runtime-scaffold'), ...inTemplate, fleet.paths.scaffold ?? []].flat();
}

function isFromScaffold(scaffolds: readonly string[], path: string, text: string): boolean {
  return scaffoldVersionsOf(scaffolds, path).some((scaffoldText) => matchesScaffold(scaffoldText, text));
}

/** Each scaffold's version of a file. */
function scaffoldVersionsOf(scaffolds: readonly string[], path: string): string[] {
  const candidates = scaffolds.flatMap((folder) => [join(folder, path), join(folder, `${path}.jinja`)]);
  return candidates.flatMap((candidate) => textIfReadable(candidate) ?? []);
}

/** The provisioner fills in each `{{ placeholder }}`, within its line. */
function matchesScaffold(scaffoldText: string, text: string): boolean {
  const linesOf = (whole: string): string[] => whole.trim().split(/\r?\n/);
  const [scaffoldLines, lines] = [linesOf(scaffoldText), linesOf(text)];
  return (
    scaffoldLines.length === lines.length && scaffoldLines.every((line, index) => lineMatches(line, lines[index] ?? ''))
  );
}

function lineMatches(scaffoldText: string, line: string): boolean {
  const literals = scaffoldText.split(/\{\{.*?\}\}/).map(escapeRegExp);
  return new RegExp(`^${literals.join('.*')}$`).test(line);
}
