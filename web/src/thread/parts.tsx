// Draws the parts of a response. The reasoning and calls between two texts collapse into one block.
import {
  Bot,
  Brain,
  FileOutput,
  FilePen,
  FileText,
  Globe,
  ListChecks,
  type LucideIcon,
  Package,
  Search,
  ShieldCheck,
  ShieldX,
  SquareTerminal,
  Trash2,
  Wrench,
} from 'lucide-react';
import { memo, type ReactNode } from 'react';
import { printable } from '../../../src/core/printable.js';
import { describeAnswer } from '../../../src/core/view/describe.js';
import type { ApprovalPart, ChatPart, StepPart } from '../../../src/react/index.js';
import { Markdown } from '../text/markdown.js';
import { Collapsible, PagedList } from '../ui/collapsible.js';
import { Call, CallState } from './call.js';
import { blocksOf, type Group, type GroupKind, groupsOf } from './groups.js';
import { Note } from './note.js';

const ICONS: Record<GroupKind, LucideIcon> = {
  read: FileText,
  edit: FilePen,
  delete: Trash2,
  move: FileOutput,
  execute: SquareTerminal,
  think: Brain,
  fetch: Globe,
  search: Search,
  check: ListChecks,
  setup: Package,
  agent: Bot,
  other: Wrench,
};

/** Draws everything that an agent or sub-agent has said and done. */
export function Parts({ parts }: { parts: readonly ChatPart[] }): ReactNode {
  return (
    <PagedList items={blocksOf(parts)} pageSize={30}>
      {(block) => {
        if (block.type === 'activity') return <CallsBlock key={block.id} parts={block.parts} />;
        return block.type === 'note' ? (
          <Note key={block.id} note={block} />
        ) : (
          <Markdown key={block.id} text={block.text} />
        );
      }}
    </PagedList>
  );
}

const CallsBlock = memo(
  function CallsBlock({ parts }: { parts: ChatPart[] }): ReactNode {
    const running = parts.filter(
      (it): it is StepPart => it.type === 'step' && it.status === 'running',
    );
    const groups = groupsOf(parts.filter((it) => it.type !== 'step' || it.status !== 'running'));
    const thoughts = parts.flatMap((it) => (it.type === 'reasoning' ? it : []));
    const answered = parts.filter((it) => it.type === 'approval');
    const thinking = thoughts.find(({ isLive }) => isLive);
    const title =
      groups.map((it) => it.title).join(' · ') ||
      (thoughts.length > 0 ? 'Reasoning' : 'Your answer');
    return (
      <div className="activity">
        <Collapsible
          isHidden={running.length === parts.length}
          title={<span className="clipped">{title}</span>}
        >
          {() => (
            <>
              {thoughts.length > 0 && (
                <Collapsible
                  isOpen={groups.length === 0}
                  title={
                    <>
                      <Brain />
                      Reasoning
                    </>
                  }
                >
                  {() => (
                    <PagedList items={thoughts} pageSize={20}>
                      {({ id, text }) => (
                        <p key={id} className="verbatim thought">
                          {text}
                        </p>
                      )}
                    </PagedList>
                  )}
                </Collapsible>
              )}
              {groups.map((group) => (
                <CallGroup key={group.kind} group={group} />
              ))}
              {answered.map((it) => (
                <Answered key={it.id} approval={it} />
              ))}
            </>
          )}
        </Collapsible>
        {thinking && <p className="thought thinking">{thinking.text.slice(-300)}</p>}
        {running
          .slice(-8)
          .map((call) =>
            call.kind === 'agent' ? (
              <SubAgent key={call.id} call={call} isOpen />
            ) : (
              <Call key={call.id} call={call} isLive />
            ),
          )}
      </div>
    );
  },
  (a, b) => a.parts.length === b.parts.length && a.parts.every((it, n) => it === b.parts[n]),
);

function CallGroup({ group: { kind, title, calls } }: { group: Group }): ReactNode {
  const Icon = ICONS[kind];
  return (
    <Collapsible
      title={
        <>
          <Icon />
          {title}
        </>
      }
    >
      {() => (
        <PagedList items={calls} pageSize={50}>
          {(call) =>
            kind === 'agent' ? (
              <SubAgent key={call.id} call={call} />
            ) : (
              <Call key={call.id} call={call} isOpen={calls.length <= 3 && kind !== 'read'} />
            )
          }
        </PagedList>
      )}
    </Collapsible>
  );
}

function SubAgent({ call, isOpen }: { call: StepPart; isOpen?: boolean }): ReactNode {
  const { name, subject: task, parts, output, status } = call;
  return (
    <Collapsible
      className="sub-agent"
      isOpen={isOpen}
      title={
        <>
          <Bot />
          <strong>{name}</strong>
          <span className="clipped">{task}</span>
          <CallState call={call} />
        </>
      }
    >
      {() => (
        <>
          {task.length > 60 && <p className="verbatim thought">{task}</p>}
          <Parts parts={parts} />
          {status !== 'done' && output && (
            <p className="verbatim" data-tone="danger">
              {output}
            </p>
          )}
        </>
      )}
    </Collapsible>
  );
}

function Answered({ approval: { request, answer } }: { approval: ApprovalPart }): ReactNode {
  const isRefused = answer?.decision === 'deny' || answer?.decision === 'unattended';
  return (
    <p className="answered">
      {isRefused ? <ShieldX /> : <ShieldCheck />}
      {describeAnswer(answer)}
      <code className="clipped">{printable(request.subject)}</code>
    </p>
  );
}
