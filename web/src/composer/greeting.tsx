import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { AgentProfile } from '../../../src/core/definitions.js';
import { Avatar } from '../ui/marks.js';
import type { MessageOptions } from './message-options.js';

/** What a new thread shows above the composer. */
export function Greeting({
  agent,
  messageOptions,
}: {
  agent: AgentProfile;
  messageOptions: MessageOptions;
}): ReactNode {
  const { isReady, repos, place, models } = messageOptions;
  const isCustom = agent.kind !== 'built-in';
  return (
    <div className="greeting column">
      {isCustom && <Avatar agent={agent} />}
      <h2>{isCustom ? agent.title : 'What should we work on?'}</h2>
      <p>
        {isCustom ? agent.description : isReady && aboutBuiltIn(agent, place)}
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

function aboutBuiltIn({ name, description }: AgentProfile, place: string): string {
  if (place === 'none') return 'Without a repository, the agent can only talk.';
  if (name === 'ask' || name === 'plan') return `${description}.`;
  return 'The agent works on a branch of its own, and runs your checks before it is done.';
}
