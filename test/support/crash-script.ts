// A run with side effects. A call that has one carries its own id into the file that it changes.

const command = (id, line, more) => ({
  id,
  name: 'run_command',
  input: { command: line, ...more },
});
const append = (id) => command(id, `echo ${id} >> log.txt`);
const slowAppend = (id) => command(id, `sleep 0.05; echo ${id} >> log.txt; sleep 0.05`);
const read = (id, path) => ({ id, name: 'read_file', input: { path } });
const write = (id) => ({
  id,
  name: 'write_file',
  input: { path: `${id}.txt`, content: `${id}\n` },
});
const edit = (id) => ({
  id,
  name: 'edit_file',
  input: { path: 'ledger.txt', old_text: 'END', new_text: `${id}\nEND` },
});

/** Only on Linux can a daemon be found again. */
const DAEMON = process.platform === 'linux' ? '(setsid sleep 602 >/dev/null 2>&1 &);' : '';
const JOB = `${DAEMON} sh -c 'trap "" HUP; sleep 601 & wait' & wait`;

const REPLIES = [
  [read('read-1', 'ledger.txt'), append('effect-1')],
  [command('job', JOB, { background: true })],
  [write('effect-2'), edit('effect-3'), slowAppend('effect-4')],
  [read('read-2', 'log.txt'), { id: 'list', name: 'list_directory' }, read('read-3', 'ledger.txt')],
  [append('effect-5'), edit('effect-6'), append('effect-7'), write('effect-8')],
  [slowAppend('effect-9')],
];

export const FILES = { 'ledger.txt': 'END\n', 'log.txt': '' };
export const CALLS = REPLIES.flat();
export const EFFECTS = CALLS.map(({ id }) => id).filter((id) => id.startsWith('effect-'));
export const ANSWER = 'All done.';

/** The reply depends on the request alone, so one that was lost in a kill is given again. */
export function replyTo({ toolResults }) {
  const answered = new Set(toolResults.map(({ id }) => id));
  const calls = REPLIES.find(([first]) => !answered.has(first.id));
  return calls ? { reasoning: 'Hm', text: 'Next.', calls } : { text: ANSWER };
}
