/** Starts a command in a terminal of `project`. `type` and `job` then call the job tool for it. */
export async function startInTerminal(project, command, more, caller) {
  const started = await project.call('run_command', { command, tty: true, ...more }, caller);
  const id = Number(/job (\d+)/.exec(started.text)?.[1]);
  const job = (input, by = caller) => project.call('job', { id, ...input }, by);
  return { ...started, id, job, type: (input, by) => job({ input }, by) };
}

/** The id of the job that a scripted model was last told about. */
export function lastJobIn(request) {
  return Number([...JSON.stringify(request).matchAll(/as job (\d+)/g)].at(-1)[1]);
}
