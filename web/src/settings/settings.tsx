import type { ComponentType, ReactNode } from 'react';
import { Link } from 'wouter';
import type { ReplyOf } from '../../../src/api/routes.js';
import { useReply, useTitle } from '../hooks.js';
import { Loading, Problem } from '../ui/states.js';
import { TopBar } from '../ui/top-bar.js';
import { Environments } from './environments.js';
import { Limits } from './limits.js';
import { Members } from './members.js';
import { Model } from './model.js';
import { Repositories } from './repositories.js';
import { Tokens } from './tokens.js';

export type SectionProps = { me: ReplyOf<'me'>; isAdmin: boolean };

const SECTIONS: Record<string, ComponentType<SectionProps>> = {
  Repositories,
  Environments,
  Members,
  Tokens,
  Limits,
  Model,
};

export function Settings({ section, onMenu }: { section?: string; onMenu(): void }): ReactNode {
  const { data: me, error } = useReply('me');
  const names = Object.keys(SECTIONS).filter((it) => it !== (me?.isPersonal ? 'Members' : 'Model'));
  const current = names.find((it) => it.toLowerCase() === section) ?? 'Repositories';
  const Section = SECTIONS[current] ?? Repositories;
  useTitle(current);
  return (
    <>
      <TopBar title="Settings" onMenu={onMenu} />
      <div className="scroll">
        <div className="column settings">
          <nav className="tabs" aria-label="Settings">
            {names.map((it) => (
              <Link
                key={it}
                href={`/settings/${it.toLowerCase()}`}
                aria-current={it === current ? 'page' : undefined}
              >
                {it}
              </Link>
            ))}
          </nav>
          <Problem>{error?.message}</Problem>
          {me ? <Section me={me} isAdmin={me.user.role === 'admin'} /> : !error && <Loading />}
        </div>
      </div>
    </>
  );
}
