// For root, the library's sandbox has two faults on Linux. The kernel's settings in /proc/sys stay
// writable, and some of them name programs to run outside. And /proc shows the ids of an outer
// namespace, so `ps` and `kill` disagree. A read-only /proc of the commands' own mends both.

const OUTER_PROC = ' --proc /proc';

/** The kernel grants a new /proc only where a whole one is mounted, even if out of sight. */
const MOUNTS =
  ' --ro-bind /proc/sys /proc/sys --ro-bind /proc /dev/.whole/proc --tmpfs /dev/.whole';

/** Root keeps its rights over files, and loses those with which it could unmount this. */
const PRELUDE =
  'mount -t proc -o ro,nosuid,nodev,noexec proc /proc && ' +
  'exec setpriv --inh-caps=-all --bounding-set=-all,+dac_override,+fowner,+chown ';

export const IS_LINUX_ROOT = process.platform === 'linux' && process.geteuid?.() === 0;

/** Gives what `wrap` does, a command line that runs `command` in bubblewrap, made safe for root. */
export async function wrapForRoot(
  command: string,
  wrap: (command: string) => Promise<string>,
): Promise<string> {
  const line = await wrap(PRELUDE + command);
  const start = line.lastIndexOf(`${OUTER_PROC} -- `);
  if (start < 0) throw new Error('its /proc cannot be made safe for root');
  const end = start + OUTER_PROC.length;
  return line.slice(0, end) + MOUNTS + line.slice(end);
}
