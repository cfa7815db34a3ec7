import { homedir } from 'node:os';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { messageOf } from '../../core/errors.js';
import type { Memo } from '../../core/tool-result.js';
import { asFileError } from '../../workspace/files/file-error.js';
import { filesBelow, isPresent, statIfPresent } from '../../workspace/files/folders.js';
import { globMatcher } from '../../workspace/glob.js';
import { isFolder, isInside } from '../../workspace/paths.js';
import type { Surroundings } from '../surroundings.js';
import { type Batch, Handover } from './handover.js';
import { importsOf, isMeantAsFile } from './imports.js';
import {
  type InstructionFile,
  readInstructionFile,
  readRepositoryFile,
} from './instruction-file.js';

const MEMO_PREFIX = 'instructions:';
const MAX_IMPORT_DEPTH = 5;
const ROOT_FILES = ['.github/copilot-instructions.md', '.boldcreate/boldcreate-instructions.md'];
const RULES_FOLDER = '.github/instructions';

/** An `.instructions.md` file, which waits until a call touches a path that it is about. */
interface Rule {
  path: string;
  file: InstructionFile;
  appliesTo: string;
  matches(path: string): boolean;
}

/** The instruction files of one run: those for its start, then more as it touches paths. */
export class Instructions {
  readonly #surroundings: Surroundings;
  readonly #root: string;
  readonly #handover: Handover;
  readonly #visited = new Set<string>();
  readonly #waiting = new Set<Rule>();

  constructor(surroundings: Surroundings) {
    this.#surroundings = surroundings;
    this.#root = surroundings.place.root;
    this.#handover = new Handover(this.#root);
  }

  /** From the most general to the most specific, ending with those that earlier runs were given. */
  async atStart(memo: Memo): Promise<Batch> {
    this.#giveUsersOwn();
    this.#visit(this.#root);
    for (const name of ROOT_FILES) this.#give(join(this.#root, name));
    await this.#loadRules();
    this.#descendTo(this.#surroundings.place.cwd);

    // A memo only selects among what discovery finds, so it cannot name a file to read.
    for (const rule of this.#waiting) if (this.#keyOf(rule.path) in memo) this.#giveRule(rule);
    for (const key of Object.keys(memo)) {
      if (!key.startsWith(MEMO_PREFIX) || !key.endsWith('/')) continue;
      this.#descendTo(resolve(this.#root, key.slice(MEMO_PREFIX.length)));
    }
    return this.#handover.take();
  }

  /** Those that apply to the files or folders at these real paths, and have not been given yet. */
  forPaths(paths: string[]): Batch {
    for (const path of paths.filter((path) => isInside(this.#root, path))) {
      this.#descendTo(path);
      const name = relative(this.#root, path);
      for (const rule of this.#waiting) if (rule.matches(name)) this.#giveRule(rule);
    }
    return this.#handover.take();
  }

  #descendTo(path: string): void {
    if (!isInside(this.#root, path)) return;
    let folder = this.#root;
    for (const name of relative(this.#root, path).split(sep)) {
      folder = join(folder, name);
      // A dependency's instructions are for its own authors.
      if (name === 'node_modules' && !isInside(folder, this.#surroundings.place.cwd)) return;
      if (!this.#visited.has(folder) && isFolder(folder)) this.#visit(folder);
    }
  }

  #visit(folder: string): void {
    this.#visited.add(folder);
    const appliesTo = folder === this.#root ? undefined : `${relative(this.#root, folder)}/`;
    const agents = this.#give(join(folder, 'AGENTS.md'), appliesTo);
    const claude = this.#give(join(folder, 'CLAUDE.md'), appliesTo);
    if (claude) this.#followImports(claude, appliesTo);
    if (agents || claude) this.#handover.remember(`${this.#keyOf(folder)}/`);
  }

  /** Level by level, so that a file counts at its shortest distance. */
  #followImports(first: InstructionFile, appliesTo: string | undefined): void {
    const seen = new Set([first.real]);
    const queue = [{ file: first, depth: 0 }];
    for (const { file, depth } of queue) {
      for (const target of importsOf(file.text)) {
        const path = resolve(dirname(file.real), target.replace(/^~(?=\/)/, homedir));
        if (seen.has(path) || !(isMeantAsFile(target) || statIfPresent(path)?.isFile())) continue;
        seen.add(path);
        if (depth === MAX_IMPORT_DEPTH) {
          this.#handover.skip(path, `is more than ${MAX_IMPORT_DEPTH} imports deep`);
          continue;
        }
        const imported = this.#read(path);
        if (!imported) continue;
        this.#handover.add(path, imported, appliesTo);
        queue.push({ file: imported, depth: depth + 1 });
      }
    }
  }

  async #loadRules(): Promise<void> {
    for (const path of this.#findRules()) {
      const whole = this.#read(path);
      if (!whole?.text.trim()) continue;
      const { ApplyToError, bodyOf, coversEverything, globsOf } = await import('./apply-to.js');
      const file = { ...whole, text: bodyOf(whole.text) };
      try {
        const globs = globsOf(whole.text);
        const appliesTo = globs.join(', ');
        if (coversEverything(globs)) this.#handover.add(path, file);
        else this.#waiting.add({ path, file, appliesTo, matches: await globMatcher(globs) });
      } catch (error) {
        const unexpected = `could not be loaded (${messageOf(error)})`;
        this.#handover.skip(path, error instanceof ApplyToError ? error.message : unexpected);
      }
    }
  }

  #findRules(): string[] {
    const folder = join(this.#root, RULES_FOLDER);
    const mayEnter = (real: string): boolean => {
      if (isInside(this.#root, real)) return true;
      this.#handover.skip(real, 'is outside the project');
      return false;
    };
    const paths = isPresent(folder) && this.#attempt(folder, () => filesBelow(folder, mayEnter));
    return (paths || []).filter((path) => path.endsWith('.instructions.md'));
  }

  #giveRule(rule: Rule): void {
    this.#waiting.delete(rule);
    this.#handover.add(rule.path, rule.file, rule.appliesTo);
    this.#handover.remember(this.#keyOf(rule.path));
  }

  /** Hands over a file of the repository that need not exist. */
  #give(path: string, appliesTo?: string): InstructionFile | undefined {
    const file = isPresent(path) ? this.#read(path) : undefined;
    if (file) this.#handover.add(path, file, appliesTo);
    return file;
  }

  /** The user's own file may link anywhere, such as into their dotfiles. */
  #giveUsersOwn(): void {
    const path = join(this.#surroundings.home, 'AGENTS.md');
    const file = isPresent(path) && this.#attempt(path, () => readInstructionFile(path));
    if (file) this.#handover.add(path, file);
  }

  #read(path: string): InstructionFile | undefined {
    return this.#attempt(path, () => readRepositoryFile(this.#surroundings, path));
  }

  /** No instruction file is worth failing a run for, so a failure becomes a warning. */
  #attempt<T>(path: string, read: () => T): T | undefined {
    try {
      return read();
    } catch (error) {
      this.#handover.skip(path, asFileError(error, path)?.problem ?? 'cannot be read');
      return undefined;
    }
  }

  #keyOf(path: string): string {
    return MEMO_PREFIX + relative(this.#root, path);
  }
}
