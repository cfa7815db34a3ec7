import { ExternalLink, GitPullRequest, RefreshCw } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { PullRequest, RepoDiff } from '../../../src/api/hosting.js';
import { useAction, useReply } from '../hooks.js';
import { client } from '../session.js';
import { IconButton } from '../ui/buttons.js';
import { Outlink } from '../ui/outlink.js';
import { Problem, Spinner } from '../ui/states.js';

interface PullRequestsProps {
  threadId: string;
  /** The repositories that have changes. */
  repos: readonly RepoDiff[];
  isOwn: boolean;
  isRunning: boolean;
  onOpened(): Promise<unknown>;
}

/** The button that creates the pull requests, and links to those that exist. */
export function PullRequests({
  threadId: id,
  repos,
  isOwn,
  isRunning,
  onOpened,
}: PullRequestsProps): ReactNode {
  const { run, isBusy, problem } = useAction();
  const [outcome, setOutcome] = useState<PullRequest[]>([]);
  const registered = useReply('listRepos').data?.repos;
  const isPlain = (name: string): boolean =>
    outcome.some(({ repo, url }) => repo === name && !url) ||
    Boolean(
      registered?.some((it) => it.name === name && (it.forge === 'none' || it.url.startsWith('/'))),
    );
  const plain = repos.filter(({ repo }) => isPlain(repo));
  const isMissing = repos.some(({ repo, pullRequest }) => !pullRequest && !isPlain(repo));
  const open = () =>
    run(async () => {
      const { pullRequests } = await client.request('openPullRequest', {
        params: { id },
        body: {},
      });
      await onOpened().finally(() => setOutcome(pullRequests));
    });
  const terms = { disabled: isBusy || isRunning, onClick: open };
  return (
    <>
      {repos.map(
        ({ repo, pullRequest }) =>
          pullRequest && (
            <Outlink key={repo} href={pullRequest} className="button">
              <GitPullRequest />
              {repos.length > 1 ? repo : 'Pull request'} #{pullRequest.split('/').at(-1)}
              <ExternalLink />
            </Outlink>
          ),
      )}
      {isOwn && isMissing && (
        <button
          type="button"
          className="button primary"
          title={isRunning ? 'Wait for the run to end' : undefined}
          {...terms}
        >
          {isBusy ? <Spinner /> : <GitPullRequest />}
          Create pull request
        </button>
      )}
      {isOwn && !isMissing && repos.some((it) => it.pullRequest) && (
        <IconButton label="Update the pull request’s text" icon={RefreshCw} {...terms} />
      )}
      {!isRunning &&
        plain.map(({ repo, branch }) => (
          <p key={repo} className="hint" role="status">
            To take these changes, run this in {repo}: <code>git merge {branch}</code>
          </p>
        ))}
      <Problem>{problem}</Problem>
    </>
  );
}
