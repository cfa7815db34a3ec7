import { spawn } from 'node:child_process';
import { Socket } from 'node:net';
import type { Writable } from 'node:stream';

/**
 * No handler runs on `kill -9`, but the kernel still closes our pipes. So a small shell reads what
 * to clean up from a pipe, and does it when the pipe ends.
 */
const SCRIPT = `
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
signal() {
  for item in $groups; do kill -s "$1" -- "-$item"; done
  for file in /proc/[0-9]*/stat; do
    read -r line < "$file" || continue
    set -- "$1" \${line##*) }
    case "$groups " in *" $5 "*) kill -s "$1" -- "-$4" ;; esac
  done
}
groups=
while read -r item; do
  case $item in [1-9]*) groups="$groups $item" ;; esac
done <<END
$items
END
if [ -n "$groups" ]; then signal TERM; sleep 0.5; signal KILL; fi
printf %s "$items" | while IFS= read -r item; do
  case $item in /?*) rm -rf -- "$item" ;; esac
done
`;

/** A process group by its leader's id, or a folder by its absolute path. */
type Leftover = number | string;

const leftovers = new Set<Leftover>();
let pipe: Writable | undefined;

/**
 * The pipe to the watchdog, which starts on first use. A child that inherits it can write
 * `add PID` itself, which leaves no instant in which it runs unwatched.
 */
export function watchdogPipe(): Writable {
  if (pipe) return pipe;
  const watchdog = spawn('/bin/sh', ['-c', SCRIPT], {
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
  for (const leftover of leftovers) pipe.write(`add ${leftover}\n`);
  return pipe;
}

/** Ends a group, or removes a folder, when this process ends in any way. Returns the way to cancel. */
export function cleanUpAtExit(leftover: Leftover): () => void {
  // The watchdog reads trimmed lines, and must never remove a path that is only part of ours.
  if (/\n|\s$/.test(String(leftover))) return () => {};
  watchdogPipe().write(`add ${leftover}\n`);
  leftovers.add(leftover);
  return () => {
    if (leftovers.delete(leftover)) pipe?.write(`remove ${leftover}\n`);
  };
}
