import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { Socket } from 'node:net';
import type { Writable } from 'node:stream';

/**
 * No handler runs on `kill -9`, but the kernel still closes our pipes. So a small shell reads what
 * to clean up from a pipe, and does it when the pipe ends. On Linux it also finds processes that
 * left their group, by their session, and those that left their session, by a marker variable.
 */
const SCRIPT = `
mark=$1
nl='
'
items=$nl
while read -r verb item; do
  case $verb$items in
    add*"$nl$item$nl"*) ;;
    add*) items=$items$item$nl ;;
    remove*"$nl$item$nl"*) items=\${items%%"$nl$item$nl"*}$nl\${items#*"$nl$item$nl"} ;;
  esac
done
signal_marked() {
  files=$(grep -lsxF -e "$mark" /proc/[0-9]*/environ)
  for file in $files; do file=\${file#/proc/}; kill -s "$1" "\${file%/environ}"; done
  [ -n "$files" ]
}
signal_groups() {
  [ -n "$groups" ] || return 0
  for item in $groups; do kill -s "$1" -- "-$item"; done
  for file in /proc/[0-9]*/stat; do
    read -r line < "$file" || continue
    set -- "$1" \${line##*) }
    case "$groups " in *" $5 "*) kill -s "$1" -- "-$4" ;; esac
  done
}
# Not from a here-document: in macOS's sandbox, its shell could make no file for one.
groups=$(printf %s "$items" | while read -r item; do
  case $item in ([1-9]*) printf ' %s' "$item" ;; esac
done)
signal_groups TERM
if signal_marked TERM || [ -n "$groups" ]; then
  sleep 0.5
  signal_groups KILL
  # A process may fork between the search and the signal.
  for round in 1 2 3 4 5 6 7 8; do signal_marked KILL || break; done
fi
printf %s "$items" | while IFS= read -r item; do
  case $item in /?*) rm -rf -- "$item" || { chmod -R u+rwX "$item"; rm -rf -- "$item"; } ;; esac
done
`;

/** A process group by its leader's id, or a folder by its absolute path. */
type CleanupTarget = number | string;

/** The name is unique rather than the value, so a nested Tenon adds its marker and keeps this one. */
const MARKER_VARIABLE = `TENON_PARENT_${randomUUID().replaceAll('-', '')}`;

const targets = new Set<CleanupTarget>();
let pipe: Writable | undefined;

/**
 * The pipe to the watchdog, which starts on first use. A child that inherits it can write
 * `add PID` itself, which leaves no instant in which it runs unwatched.
 */
export function watchdogPipe(): Writable {
  if (pipe) return pipe;
  const watchdog = spawn('/bin/sh', ['-c', SCRIPT, 'tenon-watchdog', `${MARKER_VARIABLE}=1`], {
    cwd: '/',
    env: { PATH: `/usr/bin:/bin:${process.env.PATH}` },
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  const forget = () => {
    pipe = undefined;
  };
  watchdog.on('error', forget).on('exit', forget).unref();
  pipe = watchdog.stdin.on('error', () => {});
  if (pipe instanceof Socket) pipe.unref();
  for (const target of targets) pipe.write(`add ${target}\n`);
  return pipe;
}

/**
 * Ends a group, or removes a folder, when this process ends in any way. Returns a function that
 * cancels that.
 */
export function cleanUpAtExit(target: CleanupTarget): () => void {
  // The watchdog reads trimmed lines, so it would remove a truncated, and therefore wrong, path.
  if (/\n|\s$/.test(String(target))) return () => {};
  watchdogPipe().write(`add ${target}\n`);
  targets.add(target);
  return () => {
    if (targets.delete(target)) pipe?.write(`remove ${target}\n`);
  };
}

/** On Linux, whatever inherits this environment ends with this process, even as a daemon. */
export function markedEnvironment(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return { ...env, [MARKER_VARIABLE]: '1' };
}
