/** What can be seen from a package's folder. Names are relative to it. */
export interface Clues {
  /** The way to such a file, if it lies here or further up, where a monorepo keeps it. */
  find(name: string): string | undefined;
  list(folder: string): string[];
  /** Empty for a file that is missing, or is no text. */
  read(name: string): string;
  /** Where the PATH leads for a program. */
  which(program: string): string | undefined;
}

export interface Details {
  summary?: string;
  testCommand?: string;
  /** Runs the tests without the steps that `testCommand` has before them. */
  testsAlone?: string;
  /** Finds the compile errors that the tests would not. */
  typeCheck?: string;
  /** Makes the files that other packages import. */
  build?: string;
  /** What other packages call it. */
  name?: string;
  /** Their names. By default, any word of the manifest may be one. */
  dependencies?: string[];
}

export interface Toolchain {
  language: string;
  /** A file with such a name makes a folder a package. Of several, the first pattern's counts. */
  manifests: readonly RegExp[];
  /** The files that its tests compile or load. Without it, it is a task runner for any language. */
  sources?: RegExp;
  /** Packages inside a package are its modules, which are only built together. */
  hasModules?: boolean;
  inspect(manifest: string, clues: Clues): Details;
}
