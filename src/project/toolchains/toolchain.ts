/**
 * Read access to a package's folder, for detecting its commands. Names are relative to the folder.
 */
export interface FolderProbe {
  /** The path to a file in this folder, or in a parent folder of a monorepo. */
  find(name: string): string | undefined;
  list(folder: string): string[];
  /** Returns an empty string for a missing or binary file. */
  read(name: string): string;
  /** Looks a program up on the PATH. */
  which(program: string): string | undefined;
}

export interface PackageDetails {
  summary?: string;
  /** The package manager that its lockfile or manifest asks for, if there is a choice. */
  manager?: string;
  testCommand?: string;
  /** Runs only the tests, without the commands (such as a linter) that `testCommand` runs first. */
  testsAlone?: string;
  /** Finds the compile errors that the tests would not. */
  typeCheck?: string;
  /** The command that builds the files that other packages import. */
  build?: string;
  /** The name by which other packages depend on this one. */
  name?: string;
  /** The names of its dependencies. By default, any word in the manifest may be one. */
  dependencies?: string[];
}

export interface Toolchain {
  language: string;
  /** File names that make a folder a package. If several match, the earliest pattern wins. */
  manifests: readonly RegExp[];
  /** The programs that work on such a package needs. */
  programs: readonly string[];
  /** Where its dependencies are installed, if that is in the project. The usual place is first. */
  installsTo?: readonly string[];
  /** The files that the tests compile or load. Absent for a task runner such as Make. */
  sources?: RegExp;
  /** True if nested packages are modules of the outer package, and are only built with it. */
  hasModules?: boolean;
  inspect(manifest: string, probe: FolderProbe): PackageDetails;
}
