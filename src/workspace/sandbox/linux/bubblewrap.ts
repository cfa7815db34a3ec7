// Bubblewrap's command line.
import { join } from 'node:path';
import type { Mount, Overlay } from './mounts.js';

/** Bubblewrap mounts overlays itself from version 0.10. For older ones, `unshare` does it first. */
const OVERLAY_METHODS = ['bubblewrap', 'unshare'] as const;

export type OverlayMethod = (typeof OVERLAY_METHODS)[number];

/** Options that show the caller's whole file system, as a base for further mounts. */
export const SAME_FILES = ['--dev-bind', '/', '/'];

export const IS_ROOT = process.geteuid?.() === 0;

/** Root keeps its capabilities over files, and CAP_SETFCAP, which it needs to start a nested sandbox. */
const ROOT_CAPABILITIES = ['CAP_DAC_OVERRIDE', 'CAP_FOWNER', 'CAP_CHOWN', 'CAP_SETFCAP'];

/** Takes pairs of a folder and its store, then `--`. Passing descriptors avoids escaping the paths. */
const MOUNT_OVERLAYS = `
options=lowerdir=/proc/self/fd/7,upperdir=/proc/self/fd/8,workdir=/proc/self/fd/9,userxattr
while [ "$1" != -- ]; do
  mount -t overlay -o $options overlay "$2/merged" 7<"$1" 8<"$2/upper" 9<"$2/work"
  shift 2
done
shift
exec "$@"`;

export interface BubblewrapOptions {
  /** The path of bubblewrap. */
  bwrap: string;
  method?: OverlayMethod;
  /** Bubblewrap's options from before the mounts, and those from after them with the command. */
  before: readonly string[];
  mounts: readonly Mount[];
  after: readonly string[];
}

/** The program to start and its arguments. The sandbox has the caller's ids, and ends with the caller. */
export function commandLine({ bwrap, method, before, mounts, after }: BubblewrapOptions): string[] {
  const line = [
    ...[bwrap, '--die-with-parent', '--unshare-user'],
    ...['--uid', String(process.geteuid?.()), '--gid', String(process.getegid?.())],
    ...[
      '--cap-drop',
      'ALL',
      ...(IS_ROOT ? ROOT_CAPABILITIES : []).flatMap((it) => ['--cap-add', it]),
    ],
    ...before,
    ...mounts.flatMap((mount) => optionsFor(mount, method)),
    ...mounts.flatMap((it) => (it.kind === 'hidden' && it.isFolder ? ['--remount-ro', it.at] : [])),
    ...after,
  ];
  if (method !== 'unshare') return line;
  const pairs = mounts.flatMap((it) => (it.kind === 'overlay' ? [it.from, it.store] : []));
  return ['unshare', '-Urm', 'sh', '-ec', MOUNT_OVERLAYS, 'sh', ...pairs, '--', ...line];
}

/** The first method that can mount these overlays. None can before Linux 5.11, or on some file systems. */
export async function findOverlayMethod(
  bwrap: string,
  mounts: readonly Overlay[],
  succeeds: (line: string[]) => Promise<boolean>,
): Promise<OverlayMethod | undefined> {
  const trial = { bwrap, mounts, before: SAME_FILES, after: ['--', 'true'] };
  for (const method of OVERLAY_METHODS) {
    if (await succeeds(commandLine({ ...trial, method }))) return method;
  }
  return undefined;
}

function optionsFor(mount: Mount, method: OverlayMethod | undefined): string[] {
  const { at } = mount;
  switch (mount.kind) {
    case 'writable':
    case 'private':
      return ['--bind', mount.from, at];
    case 'read-only':
      return ['--ro-bind', mount.from, at];
    case 'link':
      return ['--symlink', mount.to, at];
    case 'hidden':
      return mount.isFolder ? ['--tmpfs', at] : ['--ro-bind', '/dev/null', at];
    case 'overlay': {
      const below = (name: string) => join(mount.store, name);
      if (method === 'unshare') return ['--bind', below('merged'), at];
      return ['--overlay-src', mount.from, '--overlay', below('upper'), below('work'), at];
    }
  }
}
