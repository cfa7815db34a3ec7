import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { AgentProfile } from '../../../src/core/definitions.js';
import { Avatar } from '../ui/marks.js';
import type { Choices } from './choices.js';

/** What a new thread shows above the composer. */
export function Greeting({ agent, choices }: { agent: AgentProfile; choices: Choices }): ReactNode {
  const { isReady, repos, place, models } = choices;
  const isCustom = agent.kind !== 'built-in';
  const usual =
    place === 'none'
      ? 'Without a repository, the agent can only talk.'
      : agent.name === 'ask' || agent.name === 'plan'
        ? `${agent.description}.`
        : 'The agent works on a branch of its own, and runs your checks before it is done.';
  return (
    <div className="greeting column">
      {isCustom && <Avatar agent={agent} />}
      <h2>{isCustom ? agent.title : 'What should we work on?'}</h2>
      <p>
        {isCustom ? agent.description : isReady && usual}
        {isReady && repos.length === 0 && (
          <>
            {' '}
            <Link href="/settings/repositories">Add a repository</Link>
          </>
        )}
      </p>
      {models?.length === 0 && (
        <Link href="/settings/model" className="button primary">
          Choose a model
        </Link>
      )}
    </div>
  );
}
