import { ExternalLink, GitPullRequest, RefreshCw } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { PullRequest, RepoDiff } from '../../../src/api/hosting.js';
import { useAction, useApi } from '../hooks.js';
import { client } from '../session.js';
import { IconButton } from '../ui/buttons.js';
import { NewTabLink } from '../ui/new-tab-link.js';
import { ErrorMessage, Spinner } from '../ui/states.js';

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
  const registered = useApi('listRepos').data?.repos;
  const hasNoForge = (name: string): boolean =>
    outcome.some(({ repo, url }) => repo === name && !url) ||
    Boolean(
      registered?.some((it) => it.name === name && (it.forge === 'none' || it.url.startsWith('/'))),
    );
  const withoutForge = repos.filter(({ repo }) => hasNoForge(repo));
  const isMissing = repos.some(({ repo, pullRequest }) => !pullRequest && !hasNoForge(repo));
  const open = () =>
    run(async () => {
      const { pullRequests } = await client.request('openPullRequest', {
        params: { id },
        body: {},
      });
      await onOpened().finally(() => setOutcome(pullRequests));
    });
  const buttonProps = { disabled: isBusy || isRunning, onClick: open };
  return (
    <>
      {repos.map(
        ({ repo, pullRequest }) =>
          pullRequest && (
            <NewTabLink key={repo} href={pullRequest} className="button">
              <GitPullRequest />
              {repos.length > 1 ? repo : 'Pull request'} #{pullRequest.split('/').at(-1)}
              <ExternalLink />
            </NewTabLink>
          ),
      )}
      {isOwn && isMissing && (
        <button
          type="button"
          className="button primary"
          title={isRunning ? 'Wait for the run to end' : undefined}
          {...buttonProps}
        >
          {isBusy ? <Spinner /> : <GitPullRequest />}
          Create pull request
        </button>
      )}
      {isOwn && !isMissing && repos.some((it) => it.pullRequest) && (
        <IconButton label="Update the pull request’s text" icon={RefreshCw} {...buttonProps} />
      )}
      {!isRunning &&
        withoutForge.map(({ repo, branch }) => (
          <p key={repo} className="hint" role="status">
            To take these changes, run this in {repo}: <code>git merge {branch}</code>
          </p>
        ))}
      <ErrorMessage>{problem}</ErrorMessage>
    </>
  );
}
