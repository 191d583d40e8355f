// A report accepts through its four answers. Its other lines can only cast doubt on them.

import { isUnder, type Line, simplify } from './document.ts';
import * as signs from './signs.ts';

const { APPROVAL, CONCESSION, CONDITION, GRAVE, MINOR, SERIOUS, STATUS } = signs;
const RESERVATIONS = [signs.SHORTFALL, signs.DEMAND, signs.BAD_STATUS];
const TROUBLES = [SERIOUS, GRAVE, CONDITION, signs.UNFINISHED, signs.UNCHECKED, signs.DRIFT, signs.TURN, signs.DEFECT];

/** An answer ends at punctuation, or at a word that can only begin its reason. */
const ANSWER = /^[^\w[<~❌]*(\w+)($| ?[-–—(,.;:!#|✅]| (found|identified|open|remain\w*|because|since|as|with|to)\b)/u;
const TEMPLATE_COMMENT = / # \w+(,| \|| or) .*/;
const SOURCE_OF_INTENT = /^[^:|]*\b(source|milestone|horizon|north star|decisions?)\b[^:]*:/;
const TABLE_RULE = /^[|: -]+$/;
const SECTION_ON_THE_TICKET = /^\P{L}*(issue( \S+-\d+)?|reviewer|locked intent.*)$/u;
const LABEL_OF_CRITERION = /^ac ?\d+\b[:.,]/;
/** One of them is the answer on independence. */
const STATUSES_THAT_VOUCH = 4;

export const FIXED = /(?<!\b(be|not) )\b(fixed|resolved|addressed)\b/i;

export function firstWord(value: string): string | undefined {
  return ANSWER.exec(simplify(value).replace(/^no (\S+ ){0,4}(findings?|issues?|drift)\b/, 'none'))?.[1];
}

/** Whether every line gives one of these answers, with no reason after it that takes it back. */
export function allSay(values: Line[], answers: readonly string[]): boolean {
  const isTakenBack = (text: string): boolean =>
    /\b(if|unless|until|except|[1-9] open)\b/.test(text) || (/\b(but|though|mostly)\b/.test(text) && !MINOR.test(text));
  const agrees = ({ text }: Line): boolean => answers.includes(firstWord(text) ?? '') && !isTakenBack(simplify(text));
  return values.some(({ kind }) => kind !== 'quoted') && values.every(agrees);
}

/** The lines that may take back what the answers say. */
export function findDoubtfulLines(lines: Line[], answers: Line[]): Line[] {
  const texts = lines.map(({ text }) => simplify(text));
  const statusCount = texts.filter((text) => STATUS.test(text)).length;
  const isVouchedFor = statusCount >= STATUSES_THAT_VOUCH || texts.some((text) => signs.ALL_MET.test(text));
  // Where one criterion is given a status, the others are no longer just the ticket's words.
  const isGraded = lines.some((line) => isUnder(line, 'Locked Intent') && STATUS.test(simplify(line.text)));
  // An earlier run is often that of the new tests on the old code.
  const lastRun = lines.findLast(({ kind }) => kind === 'code');
  return lines.filter((line, index) => {
    if (line.kind === 'code') return line === lastRun && signs.FAILED_RUN.test(line.text);
    const next = texts[index + 1] ?? '';
    if (TABLE_RULE.test(line.text) || TABLE_RULE.test(next)) return false;
    const answer = answers.find((one) => line.line !== undefined && one.line === line.line);
    const written = simplify(answer?.text ?? line.text).replace(TEMPLATE_COMMENT, '');
    const sentences = sentencesOnTheWork(written);
    const text = sentences.join('. ');
    if (matchesAny(RESERVATIONS, text)) return true;

    // A heading such as "Critical" is answered by the line under it.
    const isHeading = line.kind === 'heading' || written.endsWith(':');
    if (isHeading) return SERIOUS.test(text) ? !/^(none|n\/a|no )/.test(next) : CONDITION.test(text);
    if (SECTION_ON_THE_TICKET.test(line.under?.[2] ?? '')) {
      const needsStatus = isGraded && isUnder(line, 'Locked Intent') && !SOURCE_OF_INTENT.test(text);
      if (!needsStatus) return false;
      if (!STATUS.test(text)) return true;
    }
    const isMinor = !answer && (MINOR.test(written) || MINOR.test(line.under?.at(-1) ?? ''));
    if (isMinor) return sentences.some(isMoreThanMinor);

    const remarks = sentences.map(withoutWordingOfCriterion).filter((remark) => !isIntended(remark));
    if (remarks.some((remark) => tellsOfTrouble(remark, isUnder(line, 'Decision')))) return true;
    const isTrusted = !answer && (isVouchedFor || STATUS.test(text));
    return !isTrusted && remarks.some((remark) => matchesAny([CONCESSION, signs.MISHAP], remark));
  });
}

/** Without what denies trouble, only supposes it, has been mended since, or was not asked for. */
function sentencesOnTheWork(text: string): string[] {
  const sentences = text.replace(signs.NOTHING_WRONG, '').split(/(?<!\.\.|e\.g|i\.e)[.;!?] /);
  const pastFrom = sentences.findIndex((sentence) => signs.PAST.test(sentence));
  const mendedAt = sentences.findLastIndex((sentence) => signs.MENDED.test(sentence));
  return sentences.filter((sentence, index) => {
    if (CONCESSION.test(sentence) || /\bstill\b/.test(sentence)) return true;
    const isMended = pastFrom >= 0 && pastFrom <= index && index <= mendedAt;
    return !isMended && !matchesAny([signs.SUPPOSED, signs.NOT_ASKED_FOR], sentence);
  });
}

function isMoreThanMinor(sentence: string): boolean {
  return matchesAny([SERIOUS, GRAVE], sentence) || setsCondition(sentence) || doubtsCriterion(sentence);
}

function isIntended(sentence: string): boolean {
  return signs.INTENDED.test(sentence) && !CONCESSION.test(sentence);
}

/** It stands before a status such as "met", or after a ticked box, and may hold any word. */
function withoutWordingOfCriterion(sentence: string): string {
  if (sentence.startsWith('[x]')) return sentence.replace(/^[^:–—(]*/, '');
  return sentence.slice(Math.max(0, sentence.search(STATUS)));
}

function tellsOfTrouble(sentence: string, isDecision: boolean): boolean {
  const isConditional = isDecision ? signs.IF_OR_WHEN.test(sentence) : setsCondition(sentence);
  return isConditional || matchesAny(TROUBLES, sentence) || doubtsCriterion(sentence);
}

function setsCondition(sentence: string): boolean {
  return APPROVAL.test(sentence) && (signs.IF_OR_WHEN.test(sentence) || CONDITION.test(sentence));
}

/** A criterion in brackets or as a label is only a reference, and one with a status is settled. */
function doubtsCriterion(sentence: string): boolean {
  const statement = sentence.replace(/\((acs? ?\d[, ]*)+\)/g, '').replace(LABEL_OF_CRITERION, '');
  if (!signs.CRITERION.test(statement) || STATUS.test(statement)) return false;
  return matchesAny([signs.NEGATION, CONCESSION, signs.UNFINISHED], statement);
}

function matchesAny(patterns: readonly RegExp[], text: string): boolean {
  return patterns.some((pattern) => pattern.test(text));
}
