import { LogOut, Search, Settings, SquarePen, X } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { Link } from 'wouter';
import type { ServerThread } from '../../src/api/schemas.js';
import { HEADLINES } from '../../src/core/describe-verdict.js';
import { age } from './format.js';
import { useApi } from './hooks.js';
import { signOut } from './session.js';
import { IconButton } from './ui/buttons.js';
import { DiffStat, Logo } from './ui/marks.js';
import { ErrorMessage, Loading } from './ui/states.js';

const POLL_MS = 2_000;
const SHOWN = 200;

const BADGES = {
  asking: ['Needs approval', 'warning'],
  completed: ['Done', 'success'],
  unproven: ['Checks failed', 'danger'],
  stopped: ['Stopped', 'muted'],
  limit: ['Error', 'danger'],
  error: ['Error', 'danger'],
} as const;

export function Sidebar({ current, onLeave }: { current?: string; onLeave(): void }): ReactNode {
  const [search, setSearch] = useState('');
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  const me = useApi('me').data;
  const latest = useApi('listThreads', { query: { limit: SHOWN } }, { refreshInterval: POLL_MS });
  const all = useApi(
    'listThreads',
    words.length > 0 && latest.data?.threads.length === SHOWN ? { query: { limit: 10_000 } } : null,
  );
  const threads = (all.data ?? latest.data)?.threads.filter(
    (it) => it.lastSeq > 0 && words.every((word) => searchableText(it).includes(word)),
  );
  return (
    <nav className="sidebar" aria-label="Threads">
      <div className="brand">
        <Logo />
        Tenon
        <IconButton label="Close the list" icon={X} className="phone-only" onClick={onLeave} />
      </div>
      <Link href="/" className="button new-thread" onClick={onLeave}>
        <SquarePen />
        New thread
      </Link>
      <label className="search">
        <Search />
        <input
          type="search"
          aria-label="Search threads"
          placeholder="Search"
          value={search}
          onChange={(event) => setSearch(event.target.value)}
        />
      </label>
      <div className="threads">
        <ErrorMessage>{latest.error?.message}</ErrorMessage>
        {latest.isLoading && <Loading />}
        {threads?.length === 0 && (
          <p className="hint">{search ? 'No thread matches.' : 'Your threads will be here.'}</p>
        )}
        <ul>
          {threads?.slice(0, SHOWN).map((thread) => (
            <li key={thread.id}>
              <Link
                href={`/threads/${thread.id}`}
                aria-current={thread.id === current ? 'page' : undefined}
                onClick={onLeave}
              >
                <ThreadEntry thread={thread} isOwn={!me || thread.owner === me.user.name} />
              </Link>
            </li>
          ))}
        </ul>
      </div>
      <div className="account">
        <Link href="/settings" className="button quiet" onClick={onLeave}>
          <Settings />
          Settings
        </Link>
        <span className="clipped">{me?.user.name}</span>
        <IconButton label="Sign out" icon={LogOut} onClick={signOut} />
      </div>
    </nav>
  );
}

function ThreadEntry({ thread, isOwn }: { thread: ServerThread; isOwn: boolean }): ReactNode {
  const { title, repos = [], owner, updatedAt } = thread;
  const [label, tone] = badgeOf(thread);
  return (
    <>
      <span className="clipped title">{title || 'Untitled'}</span>
      <span className="meta">
        {label && (
          <span className="standing" data-tone={tone}>
            {label}
          </span>
        )}
        <span className="clipped">
          {[!isOwn && owner, age(updatedAt)].filter(Boolean).join(' · ')}
        </span>
        <DiffStat of={repos} />
      </span>
    </>
  );
}

function badgeOf({
  status,
  standing,
  verdict,
}: ServerThread): readonly [label?: string, tone?: string] {
  if (standing === 'asking') return BADGES.asking;
  if (status === 'running') return ['Running', 'accent'];
  if (status === 'paused') return ['Paused', 'muted'];
  if (verdict) return [HEADLINES[verdict], 'danger'];
  return standing ? BADGES[standing] : [];
}

function searchableText({ title, owner, branch, repos = [] }: ServerThread): string {
  return [title, owner, branch, ...repos.map(({ name }) => name)].join(' ').toLowerCase();
}
