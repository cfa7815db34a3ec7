import { Circle, CircleCheck, CircleDot } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Todo } from '../../../src/core/events.js';
import { Collapsible } from '../ui/collapsible.js';

const MARKS = {
  pending: [Circle, 'Pending'],
  in_progress: [CircleDot, 'In progress'],
  completed: [CircleCheck, 'Completed'],
} as const;

export function Todos({ todos }: { todos: readonly Todo[] }): ReactNode {
  if (todos.length === 0) return null;
  const left = todos.filter(({ status }) => status !== 'completed').length;
  const title = (
    <>
      <strong>Todos</strong>
      <span className="badge">
        {left}
        <span className="unseen"> not done</span>
      </span>
      <span className="clipped current">
        {left === 0 ? 'All are done' : todos.find(({ status }) => status === 'in_progress')?.text}
      </span>
    </>
  );
  return (
    <Collapsible
      className="todos"
      title={title}
      isOpen={left > 0 && innerHeight > 700 && innerWidth > 760}
    >
      {() => (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls
        <ul tabIndex={0} aria-label="Todos">
          {todos.map(({ text, status }, n) => {
            const [Icon, label] = MARKS[status];
            return (
              <li key={n} data-status={status}>
                <Icon role="img" aria-label={label} />
                {text}
              </li>
            );
          })}
        </ul>
      )}
    </Collapsible>
  );
}
