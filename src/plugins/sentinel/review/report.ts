import { Ajv } from 'ajv';
import { type FileProblem, messageOf, yaml } from 'pjangler';
import { violationsOf } from '#shared';
import { sameName } from '../board/names.ts';
import schema from '../schemas/review-block.schema.json' with { type: 'json' };
import { type Line, type ReviewDocument, simplify } from './document.ts';
import { namesSomeone } from './independence.ts';
import { allSay, findDoubtfulLines, firstWord } from './reading.ts';

export interface Review {
  reviewers: string[];
  drift?: string;
  commit?: string;
  /** What the report plainly holds against the work. */
  refusals: FileProblem[];
  /** What could not be read with confidence. */
  doubts: FileProblem[];
}

type Block = Partial<Record<string, string>>;

/** The key in the block, the label in prose, the answers that accept, and those that refuse. */
const QUESTIONS = [
  ['independent', /^independent( of.*)?$/, ['yes', 'true'], /^(no|false)\b/],
  ['drift', /^drift( assessment)?$/, ['none', 'minor'], /^(significant|major)/],
  ['findings', /^critical\W+(or |and )?high( \w+)?$/, ['none', '0'], /^([1-9]|one|two|critical|high)/],
  ['decision', /^(final |overall )?(decision|verdict)$/, ['accept', 'accepted', 'approve', 'close'], /^(hold|reject)/],
] as const;
const SECTIONS = ['Reviewer', 'Locked Intent', 'Drift', 'Adversarial Findings', 'Decision'];
const REVIEWER = /^reviewe(r|r agent|d by)$/;
const CALLS_FIXED = /(?<!\b(be|not) )\b(fixed|resolved|addressed)\b/i;
const BLOCK = /^[^\w\n]{0,40}pj_review\W?:/m;
const TICKET_KEY = /\b(?!(?:UTF|SHA|ISO|RFC|CVE|AC|GPT)-)[A-Z][A-Z\d]*-\d+\b/g;
const validate = new Ajv({ allErrors: true, verbose: true, coerceTypes: true }).compile({
  ...schema,
  additionalProperties: false,
});

export function readReport(report: ReviewDocument, issue: string): Review {
  const refusals: FileProblem[] = [];
  const doubts = BLOCK.test(report.text) ? [] : report.emptySections(SECTIONS);
  const block = BLOCK.test(report.text) ? readBlock(report, doubts) : {};
  const values = (key: string, label: RegExp): Line[] => [
    ...(block[key] ? [{ text: block[key] }] : []),
    ...report.values(label),
  ];

  for (const [key, label, accepting, refusing] of QUESTIONS) {
    const lines = values(key, label);
    if (allSay(lines, accepting)) continue;
    // Two rounds of a review may disagree, or list a finding that has since been fixed.
    const refuses = lines.length > 0 && lines.every(({ text }) => refusing.test(simplify(text)));
    const said = lines.map(({ text }) => `"${text}"`).join(' and ') || 'not stated';
    const problem = report.problem(`${key} is ${said}; acceptance needs a plain "${accepting[0]}"`, lines[0]?.line);
    (refuses && !(key === 'findings' && CALLS_FIXED.test(report.text)) ? refusals : doubts).push(problem);
  }

  // A report need not name its ticket, but it must not name only others.
  const opening = [...report.lines.slice(0, 1), ...report.values(/^(ticket|(\S+ )?issue)$/)];
  const keys = /-\d+$/.test(issue) ? opening.flatMap(({ text }) => text.match(TICKET_KEY) ?? []) : [];
  const named = block.ticket ? [block.ticket] : keys;
  if (named[0] && !named.some((key) => sameName(key, issue)))
    refusals.push(report.problem(`is about ${named[0]}, not ${issue}`));

  const reviewers = values('reviewer', REVIEWER)
    .map(({ text }) => text)
    .filter(namesSomeone);
  if (reviewers.length === 0) doubts.push(report.problem('names no reviewer'));
  const remarks = (block.remarks?.split('\n') ?? []).map((text): Line => ({ text }));
  const prose = [...report.lines.filter(({ kind, text }) => kind !== 'code' || !BLOCK.test(text)), ...remarks];
  const answers = [...QUESTIONS.map(([, label]) => label), REVIEWER].flatMap((label) => report.values(label));
  for (const { text, line } of findDoubtfulLines(prose, answers))
    doubts.push(report.problem(`pj cannot tell whether "${text}" holds a reservation`, line));

  const commit = /\b[\da-f]{7,64}\b/.exec(values('commit', /^(reviewed )?commit( reviewed)?$/)[0]?.text ?? '')?.[0];
  return { reviewers, commit, drift: firstWord(values('drift', QUESTIONS[1][1])[0]?.text ?? ''), refusals, doubts };
}

/**
 * The `pj_review` block of a review report.
 * @schemaFile ../schemas/review-block.schema.json
 */
export interface ReviewBlock {
  pj_review: 1;
  ticket: string;
  /** @pattern ^[0-9a-f]{7,64}$ */
  commit: string;
  reviewer: string;
  independent: string;
  drift: string;
  findings: { severity: string; [remark: string]: unknown }[];
  decision: string;
}

/** Its findings become one answer, as in prose. */
function readBlock(report: ReviewDocument, doubts: FileProblem[]): Block {
  const [block, second] = report.lines.filter(({ kind, text }) => kind === 'code' && BLOCK.test(text));
  try {
    if (!block || second) throw new Error('there must be exactly one, in a code fence');
    const data = yaml.parse(block.text) as ReviewBlock;
    const violations = violationsOf(validate, data, 'it');
    if (violations.length > 0) throw new Error(violations.map(({ message }) => message).join('. '));
    const serious = data.findings.find(({ severity }) => !/^(low|medium)$/i.test(severity));
    const remarks = [
      ...data.findings.map((finding) => Object.values(finding).join(': ').replaceAll('\n', ' ')),
      ...(block.text.match(/^decision.*|#.*\bAC ?\d.*/gim) ?? []),
    ];
    return { ...data, pj_review: undefined, findings: serious?.severity ?? 'none', remarks: remarks.join('\n') };
  } catch (error) {
    doubts.push(report.problem(`the pj_review block cannot be read: ${messageOf(error)}`, block?.line));
    return {};
  }
}
