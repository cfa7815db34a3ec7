import type { RunFinished } from '../../core/events.js';
import { type Following, followRun } from '../follow-run.js';
import { describeSpending, goOnHint } from '../output/describe.js';
import { diffDrawer } from './draw/delta.js';
import { Screen } from './screen/screen.js';
import { ThreadScreen } from './thread/thread-screen.js';

/**
 * `tenon "task"` on a terminal: shows the run as the interactive interface does, but without an
 * editor.
 */
export function followOnScreen(following: Omit<Following, 'attend'>): Promise<RunFinished> {
  const { threads, thread } = following;
  return Screen.use(async (screen) => {
    let view: ThreadScreen | undefined;
    const attend: Following['attend'] = (stopRun) => {
      const stop = (): void => {
        shown.stopping();
        stopRun();
      };
      const shown: ThreadScreen = new ThreadScreen({
        screen,
        drawDiff: diffDrawer(thread.project ?? '/'),
        approve: (id, answer) => threads.approve(thread.id, id, answer),
        stop,
      });
      screen.base = {
        draw: (size) => ({ rows: shown.draw(size) }),
        onKey({ name }) {
          const { check } = shown;
          if (name === 'escape') stop();
          // Raise Ctrl-C as SIGINT, so that a second press exits at once.
          if (name === 'ctrl+c') shown.stopping();
          if (name === 'ctrl+c') process.emit('SIGINT');
          if (name === 'ctrl+o') void shown.showDetails();
          if (name === 'ctrl+s' && check) threads.skip(thread.id, check).catch(stop);
        },
      };
      view = shown;
      shown.begin();
      // Do not echo the task, which the user has just typed.
      return (event) => event.type === 'message.received' || shown.apply(event);
    };
    const finished = await followRun({ ...following, attend }).finally(() => view?.end());
    screen.say(
      [goOnHint(finished, thread.id), describeSpending(finished.usage, thread.id)]
        .filter(Boolean)
        .join('\n'),
      'dim',
    );
    await screen.whenFree();
    return finished;
  });
}
