import type { Nodes } from 'mdast';
import { fromMarkdown } from 'mdast-util-from-markdown';
import { toString } from 'mdast-util-to-string';
import { BadFile, type FileProblem, type HostFiles } from 'pjangler';

export interface Line {
  text: string;
  line?: number;
  /** What is quoted or commented out cannot give an answer, but it can contradict one. */
  kind?: 'heading' | 'quoted' | 'code';
  /** The headings above it, simplified. */
  under?: string[];
}

/** Markdown is slow to parse when it is large, and no honest report comes near this. */
const MAX_BYTES = 256 * 1024;
const LABELLED = /^(?:[^\p{L}[<❌]|\[x\]|\w\))*([\p{L}/ &,-]{1,40}?)(?: \(.*?\))?[* ]*(?:[:|–—]| - |$)[*| ]*(.*)/iu;
/** A line, with the rest of its sentence if that is wrapped. */
const WRAPPED_LINE = /.+(?:(?<![.|])\n[\p{Ll}\d(][^:\n]*$)*/gmu;

/** Evidence or a review report. */
export class ReviewDocument {
  readonly lines: Line[] = [];
  #headings: string[] = [];

  constructor(
    readonly path: string,
    readonly text: string,
  ) {
    this.#add(fromMarkdown(text.normalize('NFKC').replace(/(?<![ \\])[ \\]*\r?\n|<br ?\/?>/g, '\n')));
  }

  static read(files: HostFiles, path: string, shownPath: string): ReviewDocument | undefined {
    const text = files.text(path, MAX_BYTES);
    if (text?.includes('\0')) throw new BadFile({ path, message: 'holds NUL bytes; save it as UTF-8' });
    try {
      return text === undefined ? undefined : new ReviewDocument(shownPath, text);
    } catch (error) {
      throw error instanceof RangeError ? new BadFile({ path, message: 'is nested too deeply' }) : error;
    }
  }

  emptySections(names: string[]): FileProblem[] {
    const content = this.lines.filter(({ text, kind }) => kind !== 'heading' && lettersAndDigits(text));
    const empty = names.filter((name) => !content.some((line) => isUnder(line, name)));
    return empty.map((name) => this.problem(`has nothing under "## ${name}"`));
  }

  /** The value of each `Label: value` line. If there is none, what stands under the bare label. */
  values(label: RegExp): Line[] {
    const labelled = this.lines.flatMap((line, index) => {
      const [, name = '', text = ''] = LABELLED.exec(line.text) ?? [];
      return line.kind !== 'code' && label.test(simplify(name)) ? { ...line, text, next: this.lines[index + 1] } : [];
    });
    const filled = labelled.filter(({ text }) => text);
    return filled.length > 0
      ? filled
      : labelled.flatMap(({ next }) => (next && !next.kind && !/:\**$/.test(next.text) ? next : []));
  }

  problem(message: string, line?: number): FileProblem {
    return { path: this.path, line, message };
  }

  #add(node: Nodes, kind?: Line['kind']): void {
    const line = node.position?.start.line ?? 1;
    if (node.type === 'code') this.lines.push({ text: node.value, line, kind: 'code', under: this.#headings });
    else if (node.type === 'html') this.#addText(node.value.replace(/<!--|-->/g, ''), line, 'quoted');
    else if (node.type === 'paragraph') this.#addText(toString(node), line, kind);
    else if (node.type === 'heading') {
      this.#headings = Object.assign(this.#headings.slice(0, node.depth), { [node.depth]: simplify(toString(node)) });
      this.#addText(toString(node), line, kind ?? 'heading');
    } else if ('children' in node) {
      for (const child of node.children) this.#add(child, node.type === 'blockquote' ? 'quoted' : kind);
    }
  }

  #addText(block: string, first: number, kind: Line['kind']): void {
    let line = first;
    for (const [text] of block.replace(/<\/?(?:b|strong|i|em|code)>/gi, '').matchAll(WRAPPED_LINE)) {
      this.lines.push({ text: text.replaceAll('\n', ' '), line, kind, under: this.#headings });
      line += text.split('\n').length;
    }
  }
}

/** The title, at depth 1, is no section. */
export function isUnder({ under = [] }: Line, name: string): boolean {
  return under.slice(2).some((heading) => heading.replace(/^\P{L}+/u, '').startsWith(name.toLowerCase()));
}

/** Without case, accents, invisible characters, quotation marks and a full stop. */
export function simplify(text: string): string {
  const visible = text.normalize('NFKD').replace(/[\p{M}\p{Default_Ignorable_Code_Point}"“”`]|\*\*/gu, '');
  return visible.toLowerCase().replaceAll('’', "'").replace(/\s+/g, ' ').trim().replace(/\.$/, '');
}

export function lettersAndDigits(text: string): string {
  return simplify(text).replace(/[^\p{L}\p{N}]/gu, '');
}
