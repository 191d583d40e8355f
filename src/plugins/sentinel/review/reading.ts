// A report accepts through its four answers. Its other lines can only cast doubt on them.

import { isUnder, type Line, simplify } from './document.ts';
import * as signs from './signs.ts';

const { APPROVAL, CONCESSION, CONDITION, GRAVE, MINOR, SERIOUS, STATUS } = signs;
const RESERVATIONS = [signs.SHORTFALL, signs.DEMAND, signs.BAD_STATUS];
const TROUBLES = [SERIOUS, GRAVE, CONDITION, signs.UNFINISHED, signs.UNCHECKED, signs.DRIFT, signs.TURN, signs.DEFECT];
const HESITATIONS = [CONCESSION, signs.MISHAP];

/** An answer ends at punctuation, or at a word that can only begin its reason. */
const ANSWER = /^[^\w[<~❌]*(\w+)($| ?[-–—(,.;:!#|✅]| (found|identified|open|remain\w*|because|since|as|with|to)\b)/u;
const TEMPLATE_COMMENT = / # \w+(,| \|| or) .*/;
const SOURCE_OF_INTENT = /^[^:|]*\b(source|milestone|horizon|north star|decisions?)\b[^:]*:/;
const SENTENCE_END = /(?<!\.\.|e\.g|i\.e)[.;!?] (?!no\b)/;
const TABLE_RULE = /^[|: -]+$/;
const SECTION_ON_THE_TICKET = /^\P{L}*(issue( \S+-\d+)?|reviewer|locked intent.*)$/u;
const LABEL_OF_CRITERION = /^ac ?\d+\b[:.,]/;
/** One of them is the answer on independence. */
const STATUSES_THAT_VOUCH = 4;

export function firstWord(value: string): string | undefined {
  return ANSWER.exec(simplify(value).replace(/^no (\S+ ){0,4}(findings?|issues?|drift)\b/, 'none'))?.[1];
}

/** Whether every line gives one of these answers, with no reason after it that takes it back. */
export function allSay(values: Line[], answers: readonly string[]): boolean {
  const isTakenBack = (text: string): boolean =>
    /\b(if|unless|until|except|[1-9] open|to significant)\b/.test(text) ||
    (/\b(but|though|mostly)\b/.test(text) && !MINOR.test(text));
  const agrees = ({ text }: Line): boolean => answers.includes(firstWord(text) ?? '') && !isTakenBack(simplify(text));
  return values.some(({ kind }) => kind !== 'quoted') && values.every(agrees);
}

/** The lines that may take back what the answers say. */
export function findDoubtfulLines(lines: Line[], answers: Line[]): Line[] {
  const texts = lines.map(({ text }) => simplify(text));
  const statusCount = texts.filter((text) => STATUS.test(text)).length;
  const isVouchedFor = statusCount >= STATUSES_THAT_VOUCH || texts.some((text) => signs.ALL_MET.test(text));
  const isGraded = lines.some((line) => isUnder(line, 'Locked Intent') && STATUS.test(simplify(line.text)));
  const lastRun = lines.findLast(({ kind }) => kind === 'code');
  const answersByLine = new Map(answers.map((answer) => [answer.line, answer]));
  return lines.filter((line, index) => {
    const answer = line.line ? answersByLine.get(line.line) : undefined;
    const written = simplify(answer?.text ?? line.text).replace(TEMPLATE_COMMENT, '');
    // A new test is meant to fail on the old code.
    const isRunOnOldCode = line !== lastRun && signs.PAST.test(texts[index - 1] ?? '');
    if (line.kind === 'code')
      return signs.SHORTFALL.test(written) || (!isRunOnOldCode && signs.FAILED_RUN.test(line.text));
    const next = texts[index + 1] ?? '';
    const isEmptySection = (line.kind === 'heading' || written.endsWith(':')) && /^(none|n\/a)\b/.test(next);
    if (isEmptySection || TABLE_RULE.test(line.text)) return false;
    const isTableHead = TABLE_RULE.test(next);
    if (isTableHead) return signs.SHORTFALL.test(written);
    return isDoubtful(written, line, { isAnswer: answer !== undefined, isVouchedFor, isGraded });
  });
}

interface LineContext {
  isAnswer: boolean;
  /** The report says that the criteria are met. */
  isVouchedFor: boolean;
  /** Where one of the ticket's criteria is given a status, the others are no longer just its words. */
  isGraded: boolean;
}

function isDoubtful(text: string, line: Line, context: LineContext): boolean {
  const sentences = text.replace(signs.NOTHING_WRONG, '').split(SENTENCE_END);
  const mended = mendedSince(sentences, context.isVouchedFor ? signs.MENDED : signs.SETTLED);
  const isOver = (sentence: string): boolean => mended.has(sentence) && signs.PAST_TENSE.test(sentence);
  const standing = sentences.filter((sentence) => !isOver(sentence) && !wasNotAskedFor(sentence));
  if (standing.some((sentence) => matchesAny(RESERVATIONS, sentence))) return true;
  if (SECTION_ON_THE_TICKET.test(line.under?.[2] ?? '')) {
    const needsStatus = context.isGraded && isUnder(line, 'Locked Intent') && !line.kind;
    if (!needsStatus || SOURCE_OF_INTENT.test(text)) return false;
    if (!STATUS.test(text)) return true;
  }
  const statements = standing.map(withoutWordingOfCriterion);
  if (statements.some((statement) => setsCondition(statement) || doubtsCriterion(statement))) return true;
  const doubts = signsThatCount(text, line, context);
  return statements.some((one) => !mended.has(one) && !isHarmless(one) && matchesAny(doubts, one));
}

function signsThatCount(text: string, line: Line, { isAnswer, isVouchedFor }: LineContext): RegExp[] {
  const isMinor = !isAnswer && (MINOR.test(text) || MINOR.test(line.under?.at(-1) ?? ''));
  if (isMinor) return [SERIOUS, GRAVE];
  const isTrusted = !isAnswer && (STATUS.test(text) || (isVouchedFor && !LABEL_OF_CRITERION.test(text)));
  return [...TROUBLES, ...(isUnder(line, 'Decision') ? [signs.IF_OR_WHEN] : []), ...(isTrusted ? [] : HESITATIONS)];
}

/** The sentences from one that looks back to one that tells of a fix. */
function mendedSince(sentences: string[], fix: RegExp): Set<string> {
  const first = sentences.findIndex((sentence) => signs.PAST.test(sentence));
  const last = sentences.findLastIndex((sentence) => fix.test(sentence));
  const told = first < 0 ? [] : sentences.slice(first, last + 1);
  return new Set(told.filter((sentence) => !CONCESSION.test(sentence) && !/\bstill\b/.test(sentence)));
}

function wasNotAskedFor(sentence: string): boolean {
  const isWeighty = /\bac ?\d/.test(sentence) || matchesAny([CONCESSION, GRAVE, SERIOUS, APPROVAL], sentence);
  return signs.NOT_ASKED_FOR.test(sentence) && !isWeighty;
}

/** Its words of trouble are only supposed, or describe what the ticket asks for. */
function isHarmless(sentence: string): boolean {
  return matchesAny([signs.SUPPOSED, signs.INTENDED], sentence) && !CONCESSION.test(sentence);
}

/** It stands before a status such as "met", or after a ticked box, and may hold any word. */
function withoutWordingOfCriterion(sentence: string): string {
  if (sentence.startsWith('[x]')) return sentence.replace(/^[^:–—(]*/, '');
  return sentence.slice(Math.max(0, sentence.search(STATUS)));
}

function setsCondition(sentence: string): boolean {
  return APPROVAL.test(sentence) && (signs.IF_OR_WHEN.test(sentence) || CONDITION.test(sentence));
}

/** A criterion in brackets or as a label is only a reference, and one with a status is settled. */
function doubtsCriterion(sentence: string): boolean {
  const statement = sentence.replace(/\((acs? ?\d[, ]*)+\)/g, '').replace(LABEL_OF_CRITERION, '');
  if (!signs.CRITERION.test(statement) || STATUS.test(statement) || signs.INTENDED.test(statement)) return false;
  return matchesAny([signs.NEGATION, CONCESSION, signs.UNFINISHED], statement);
}

function matchesAny(patterns: readonly RegExp[], text: string): boolean {
  return patterns.some((pattern) => pattern.test(text));
}
