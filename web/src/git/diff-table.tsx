import { diffWordsWithSpace } from 'diff';
import { Fragment, type KeyboardEvent, type ReactNode, useMemo, useState } from 'react';
import { printable } from '../../../src/core/printable.js';
import { useHighlight } from '../text/code.js';
import { describeFileChange, nameOfFile, pairsOf, type Row, rowsOf, splitPatch } from './patch.js';

export const PAGE = 500;
const MAX_LINE = 2_000;
const SIGNS = { added: '+', removed: '−', same: ' ', hunk: '' };

interface DiffTableProps {
  rows: readonly Row[];
  path: string;
  isSplit?: boolean;
  onComment?(row: Row): void;
  below?(row: Row): ReactNode;
}

/** A call's diff. It is about `path`, unless it names its files itself. */
export function ChangedLines({ patch, path }: { patch: string; path: string }): ReactNode {
  const files = useMemo(
    () =>
      splitPatch(patch).map((it) => ({
        name: nameOfFile(it),
        change: describeFileChange(it),
        rows: rowsOf(it),
      })),
    [patch],
  );
  return files.map(({ name, change, rows }, n) => (
    <div key={n} className="changed-lines">
      {name && (
        <div className="changed-file">
          <code className="clipped">{printable(name)}</code>
          {change && <span className="aside clipped">{printable(change)}</span>}
        </div>
      )}
      {rows.length > 0 && <DiffTable rows={rows} path={name ?? path} />}
    </div>
  ));
}

export function DiffTable({
  rows: all,
  path,
  isSplit,
  onComment,
  below,
}: DiffTableProps): ReactNode {
  const [count, setCount] = useState(PAGE);
  const highlight = useHighlight();
  const { rows, pairs, drawn } = useMemo(() => {
    const language = path.split(/[./]/).at(-1)?.toLowerCase() ?? '';
    const shown = all.slice(0, count);
    const facing = pairsOf(shown);
    const code = new Map<Row, ReactNode>();
    for (const [left, right] of facing) {
      const marks = left && right && left !== right ? changedWords(left.text, right.text) : [];
      [left, right].forEach((row, side) => {
        const ending = left && right && left.ending !== right.ending && row?.ending;
        if (row)
          code.set(
            row,
            <>
              {marks[side] ?? highlight(shownText(row.text), language)}
              {ending && <mark className="line-ending">{ending}</mark>}
            </>,
          );
      });
    }
    return { rows: shown, pairs: facing, drawn: code };
  }, [all, count, path, highlight]);
  const first = rows.find(({ kind }) => kind !== 'hunk');

  const cells = (row: Row | undefined, sides: ('before' | 'after')[]): ReactNode => (
    <>
      {sides.map((side) => (
        <td key={side} className="number" data-kind={row?.kind ?? 'none'}>
          {onComment && row?.[side] && (side === 'after' || row.kind === 'removed') ? (
            <button
              type="button"
              tabIndex={row === first ? 0 : -1}
              aria-label={`Comment on ${side === 'before' ? 'removed ' : ''}line ${row[side]}`}
              onClick={() => onComment(row)}
              onKeyDown={moveFocus}
            >
              {row[side]}
            </button>
          ) : (
            row?.[side]
          )}
        </td>
      ))}
      <td className="code" data-kind={row?.kind ?? 'none'} data-sign={row && SIGNS[row.kind]}>
        {row && drawn.get(row)}
      </td>
    </>
  );
  const wide = (className: string, content: ReactNode) =>
    content && (
      <tr>
        <td className={className} colSpan={isSplit ? 4 : 3}>
          {content}
        </td>
      </tr>
    );
  return (
    <table className="diff" data-view={isSplit ? 'split' : 'unified'}>
      <colgroup>
        <col className="number" />
        {isSplit && <col />}
        <col className="number" />
        <col />
      </colgroup>
      <tbody>
        {(isSplit ? pairs : rows.map((it) => [it, it])).map(([left, right], n) => (
          <Fragment key={n}>
            {left?.kind === 'hunk' ? (
              wide('hunk', printable(left.text))
            ) : (
              <tr>
                {isSplit ? (
                  <>
                    {cells(left, ['before'])}
                    {cells(right, ['after'])}
                  </>
                ) : (
                  cells(left, ['before', 'after'])
                )}
              </tr>
            )}
            {wide('below', left && below?.(left))}
            {wide('below', right && right !== left && below?.(right))}
          </Fragment>
        ))}
        {wide(
          'hunk',
          all.length > count && (
            <button
              type="button"
              className="button quiet"
              onClick={() => setCount(count + 2 * PAGE)}
            >
              Show more ({(all.length - count).toLocaleString('en')} lines)
            </button>
          ),
        )}
      </tbody>
    </table>
  );
}

function shownText(text: string): string {
  return printable(
    text.length > MAX_LINE ? `${text.slice(0, MAX_LINE)}… (${text.length} characters)` : text,
  );
}

/**
 * Returns both lines with their changed words marked, or an empty list if they have little in
 * common.
 */
function changedWords(before: string, after: string): ReactNode[] {
  const changes =
    diffWordsWithSpace(shownText(before), shownText(after), { maxEditLength: 20 }) ?? [];
  const kept = changes.reduce(
    (sum, it) => (it.added || it.removed ? sum : sum + it.value.trim().length),
    0,
  );
  if (2 * kept < Math.max(before.trim().length, after.trim().length, 1)) return [];
  return (['added', 'removed'] as const).map((other) =>
    changes
      .filter((it) => !it[other])
      .map((it, n) => (it.added || it.removed ? <mark key={n}>{it.value}</mark> : it.value)),
  );
}

/** Moves between lines with the arrow keys. Each file is a single Tab stop. */
function moveFocus(event: KeyboardEvent<HTMLButtonElement>): void {
  const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!by) return;
  event.preventDefault();
  const all = [
    ...(event.currentTarget.closest('table')?.querySelectorAll<HTMLElement>('.number button') ??
      []),
  ];
  all[all.indexOf(event.currentTarget) + by]?.focus();
}
