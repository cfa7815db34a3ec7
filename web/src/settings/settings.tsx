import type { ComponentType, ReactNode } from 'react';
import { Link } from 'wouter';
import { useApi, useTitle } from '../hooks.js';
import { ErrorMessage, Loading } from '../ui/states.js';
import { TopBar } from '../ui/top-bar.js';
import { Environments } from './environments.js';
import { Limits } from './limits.js';
import { Members } from './members.js';
import { Model } from './model.js';
import { Repositories } from './repositories.js';
import type { SectionProps } from './section.js';
import { Tokens } from './tokens.js';

const SECTIONS: Record<string, ComponentType<SectionProps>> = {
  Repositories,
  Environments,
  Members,
  Tokens,
  Limits,
  Model,
};

export function Settings({ section, onMenu }: { section?: string; onMenu(): void }): ReactNode {
  const { data: me, error } = useApi('me');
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
          <ErrorMessage>{error?.message}</ErrorMessage>
          {me ? <Section me={me} isAdmin={me.user.role === 'admin'} /> : !error && <Loading />}
        </div>
      </div>
    </>
  );
}
