// The workspace panel of a hosted thread: its branch, commits, diff and pull requests.
import { FolderGit2, GitBranch, GitCommitHorizontal, X } from 'lucide-react';
import { memo, type ReactNode, useEffect, useMemo, useRef } from 'react';
import type { RepoDiff } from '../../../src/api/hosting.js';
import type { ServerThread } from '../../../src/api/schemas.js';
import { counted } from '../../../src/core/wording.js';
import { useApi } from '../hooks.js';
import { useStored } from '../stored.js';
import { CopyButton, IconButton } from '../ui/buttons.js';
import { Collapsible, PagedList } from '../ui/collapsible.js';
import { DiffStat } from '../ui/marks.js';
import { Empty, ErrorMessage, Loading } from '../ui/states.js';
import { FileDiff } from './file-diff.js';
import { splitPatch } from './patch.js';
import { PullRequests } from './pull-requests.js';

const POLL_MS = 2_500;
const MAX_FILES = 2_000;

interface PanelProps {
  thread: ServerThread;
  isOwn: boolean;
  isRunning: boolean;
  onClose(): void;
}

export function Panel({ thread, isOwn, isRunning, onClose }: PanelProps): ReactNode {
  const { data, error, mutate } = useApi(
    'getDiff',
    { params: { id: thread.id } },
    { refreshInterval: isRunning ? POLL_MS : 0 },
  );
  const [view, setView] = useStored('diff view', 'Unified');
  const own = useRef<HTMLElement>(null);
  const changed = data?.repos.filter(({ files }) => files.length > 0) ?? [];

  useEffect(() => {
    if (!isRunning) void mutate();
  }, [isRunning, mutate]);
  useEffect(() => {
    own.current?.focus();
    return () => document.getElementById('panel-button')?.focus();
  }, []);

  return (
    <aside className="panel" aria-label="Workspace" ref={own} tabIndex={-1}>
      <div className="top-bar">
        <GitBranch />
        <h1 className="clipped">{thread.branch ?? 'No branch yet'}</h1>
        {thread.branch && <CopyButton text={thread.branch} label="Copy branch name" />}
        <IconButton label="Close panel" icon={X} onClick={onClose} />
      </div>
      {changed.length > 0 && (
        <div className="panel-tools">
          <fieldset className="segments wide-only" aria-label="Diff view">
            {['Unified', 'Split'].map((it) => (
              <button
                key={it}
                type="button"
                aria-pressed={view === it}
                onClick={() => setView(() => it)}
              >
                {it}
              </button>
            ))}
          </fieldset>
          <PullRequests
            threadId={thread.id}
            repos={changed}
            isOwn={isOwn}
            isRunning={isRunning}
            onOpened={mutate}
          />
        </div>
      )}
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls */}
      <div className="scroll" tabIndex={0}>
        <ErrorMessage>{error?.message}</ErrorMessage>
        {!data && !error && <Loading />}
        {data && changed.length === 0 && (
          <Empty title="No changes yet">
            <p>Files show here as soon as the agent changes them.</p>
          </Empty>
        )}
        {changed.map((it) => (
          <Repository
            key={it.repo}
            diff={it}
            hasSiblings={data?.repos.length !== 1}
            isSplit={view === 'Split' && innerWidth > 760}
            threadId={isOwn ? thread.id : undefined}
          />
        ))}
      </div>
    </aside>
  );
}

const Repository = memo(function Repository({
  diff,
  hasSiblings,
  ...shared
}: {
  diff: RepoDiff;
  hasSiblings: boolean;
  isSplit: boolean;
  threadId?: string;
}): ReactNode {
  const { repo, base, commits, files, patch, isCut } = diff;
  const patches = useMemo(() => splitPatch(patch).slice(0, isCut ? -1 : undefined), [patch, isCut]);
  return (
    <section className="repository" aria-label={repo}>
      <div className="repository-title">
        <FolderGit2 />
        <h2>{repo}</h2>
        <span className="clipped">
          {counted(files.length, 'file')} changed from {base}
        </span>
        <DiffStat of={files} />
      </div>
      {commits.length > 0 && (
        <Collapsible
          className="commits"
          title={counted(commits.length, 'commit')}
          isOpen={commits.length <= 5}
        >
          {() => (
            <PagedList items={commits.toReversed()} pageSize={50}>
              {({ id, subject, author }) => (
                <p key={id} className="commit">
                  <GitCommitHorizontal />
                  <span className="clipped">{subject}</span>
                  <span className="aside clipped">{author}</span>
                  <code>{id.slice(0, 7)}</code>
                </p>
              )}
            </PagedList>
          )}
        </Collapsible>
      )}
      {files.slice(0, MAX_FILES).map((file, n) => (
        <FileDiff
          key={file.path}
          {...file}
          {...shared}
          patch={patches[n]}
          folder={hasSiblings ? `${repo}/` : ''}
        />
      ))}
      {files.length > MAX_FILES && (
        <p className="hint">
          And {counted(files.length - MAX_FILES, 'more file')}. Fetch the branch to see them.
        </p>
      )}
    </section>
  );
});
