import { homedir } from 'node:os';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { messageOf } from '../../core/errors.js';
import type { ToolState } from '../../core/tool-result.js';
import { asFileError } from '../../workspace/files/file-error.js';
import { filesBelow, isPresent, statIfPresent } from '../../workspace/files/folders.js';
import { globMatcher } from '../../workspace/glob.js';
import { isFolder, isInside } from '../../workspace/paths.js';
import type { ProjectEnvironment } from '../environment.js';
import { type InstructionBatch, InstructionCollector } from './collector.js';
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

/**
 * An `.instructions.md` file. It is sent to the model once a call touches a path that it matches.
 */
interface PathRule {
  path: string;
  file: InstructionFile;
  appliesTo: string;
  matches(path: string): boolean;
}

/** Loads the instruction files of one run: some at its start, and more as the run touches paths. */
export class Instructions {
  readonly #environment: ProjectEnvironment;
  readonly #root: string;
  readonly #collector: InstructionCollector;
  readonly #visited = new Set<string>();
  readonly #pendingRules = new Set<PathRule>();

  constructor(environment: ProjectEnvironment) {
    this.#environment = environment;
    this.#root = environment.place.root;
    this.#collector = new InstructionCollector(this.#root);
  }

  /**
   * The initial instructions, from general to specific, followed by those that earlier runs loaded.
   */
  async atStart(memo: ToolState): Promise<InstructionBatch> {
    this.#addUserFile();
    this.#visit(this.#root);
    for (const name of ROOT_FILES) this.#addFile(join(this.#root, name));
    await this.#loadRules();
    this.#descendTo(this.#environment.place.cwd);

    // The stored keys only select among discovered files, so they cannot make Tenon read another
    // file.
    for (const rule of this.#pendingRules) if (this.#keyOf(rule.path) in memo) this.#addRule(rule);
    for (const key of Object.keys(memo)) {
      if (!key.startsWith(MEMO_PREFIX) || !key.endsWith('/')) continue;
      this.#descendTo(resolve(this.#root, key.slice(MEMO_PREFIX.length)));
    }
    return this.#collector.take();
  }

  /** Returns the instructions for these real paths that have not been sent yet. */
  forPaths(paths: string[]): InstructionBatch {
    for (const path of paths.filter((path) => isInside(this.#root, path))) {
      this.#descendTo(path);
      const name = relative(this.#root, path);
      for (const rule of this.#pendingRules) if (rule.matches(name)) this.#addRule(rule);
    }
    return this.#collector.take();
  }

  #descendTo(path: string): void {
    if (!isInside(this.#root, path)) return;
    let folder = this.#root;
    for (const name of relative(this.#root, path).split(sep)) {
      folder = join(folder, name);
      // A dependency's instructions are for its own authors.
      if (name === 'node_modules' && !isInside(folder, this.#environment.place.cwd)) return;
      if (!this.#visited.has(folder) && isFolder(folder)) this.#visit(folder);
    }
  }

  #visit(folder: string): void {
    this.#visited.add(folder);
    const appliesTo = folder === this.#root ? undefined : `${relative(this.#root, folder)}/`;
    const agents = this.#addFile(join(folder, 'AGENTS.md'), appliesTo);
    const claude = this.#addFile(join(folder, 'CLAUDE.md'), appliesTo);
    if (claude) this.#followImports(claude, appliesTo);
    if (agents || claude) this.#collector.remember(`${this.#keyOf(folder)}/`);
  }

  /** Breadth first, so that the depth limit applies to a file's shortest chain of imports. */
  #followImports(first: InstructionFile, appliesTo: string | undefined): void {
    const seen = new Set([first.real]);
    const queue = [{ file: first, depth: 0 }];
    for (const { file, depth } of queue) {
      for (const target of importsOf(file.text)) {
        const path = resolve(dirname(file.real), target.replace(/^~(?=\/)/, homedir));
        if (seen.has(path) || !(isMeantAsFile(target) || statIfPresent(path)?.isFile())) continue;
        seen.add(path);
        if (depth === MAX_IMPORT_DEPTH) {
          this.#collector.skip(path, `is more than ${MAX_IMPORT_DEPTH} imports deep`);
          continue;
        }
        const imported = this.#read(path);
        if (!imported) continue;
        this.#collector.add(path, imported, appliesTo);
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
        if (coversEverything(globs)) this.#collector.add(path, file);
        else this.#pendingRules.add({ path, file, appliesTo, matches: await globMatcher(globs) });
      } catch (error) {
        const unexpected = `could not be loaded (${messageOf(error)})`;
        this.#collector.skip(path, error instanceof ApplyToError ? error.message : unexpected);
      }
    }
  }

  #findRules(): string[] {
    const folder = join(this.#root, RULES_FOLDER);
    const mayEnter = (real: string): boolean => {
      if (isInside(this.#root, real)) return true;
      this.#collector.skip(real, 'is outside the project');
      return false;
    };
    const paths = isPresent(folder) && this.#readOrWarn(folder, () => filesBelow(folder, mayEnter));
    return (paths || []).filter((path) => path.endsWith('.instructions.md'));
  }

  #addRule(rule: PathRule): void {
    this.#pendingRules.delete(rule);
    this.#collector.add(rule.path, rule.file, rule.appliesTo);
    this.#collector.remember(this.#keyOf(rule.path));
  }

  /** Adds a file of the repository, if it exists. */
  #addFile(path: string, appliesTo?: string): InstructionFile | undefined {
    const file = isPresent(path) ? this.#read(path) : undefined;
    if (file) this.#collector.add(path, file, appliesTo);
    return file;
  }

  /** The user's own file may link anywhere, such as into their dotfiles. */
  #addUserFile(): void {
    const path = join(this.#environment.home, 'AGENTS.md');
    const file = isPresent(path) && this.#readOrWarn(path, () => readInstructionFile(path));
    if (file) this.#collector.add(path, file);
  }

  #read(path: string): InstructionFile | undefined {
    return this.#readOrWarn(path, () => readRepositoryFile(this.#environment, path));
  }

  /** Turns a failure into a warning, because a bad instruction file must not fail the run. */
  #readOrWarn<T>(path: string, read: () => T): T | undefined {
    try {
      return read();
    } catch (error) {
      this.#collector.skip(path, asFileError(error, path)?.problem ?? 'cannot be read');
      return undefined;
    }
  }

  #keyOf(path: string): string {
    return MEMO_PREFIX + relative(this.#root, path);
  }
}
