// The block of reasoning and steps between two texts.
import {
  Bot,
  Brain,
  FilePen,
  FileText,
  ListChecks,
  type LucideIcon,
  Package,
  Search,
  ShieldCheck,
  ShieldX,
  SquareTerminal,
  Wrench,
} from 'lucide-react';
import { memo, type ReactNode } from 'react';
import { printable } from '../../../src/core/printable.js';
import type { ApprovalPart, ChatPart, StepPart } from '../../../src/react/index.js';
import { Markdown } from '../text/markdown.js';
import { Fold, Latest } from '../ui/fold.js';
import { blocksOf, groupsOf, type Kind } from './groups.js';
import { Note } from './note.js';
import { Step, StepState } from './step.js';

const ICONS: Record<Kind, LucideIcon> = {
  read: FileText,
  edit: FilePen,
  command: SquareTerminal,
  search: Search,
  check: ListChecks,
  setup: Package,
  agent: Bot,
  other: Wrench,
};

/** All that an agent has said and done. */
export function Parts({ parts }: { parts: readonly ChatPart[] }): ReactNode {
  return (
    <Latest items={blocksOf(parts)} step={30}>
      {(block) => {
        if (block.type === 'activity') return <Activity key={block.id} parts={block.parts} />;
        return block.type === 'note' ? (
          <Note key={block.id} note={block} />
        ) : (
          <Markdown key={block.id} text={block.text} />
        );
      }}
    </Latest>
  );
}

const Activity = memo(
  function Activity({ parts }: { parts: ChatPart[] }): ReactNode {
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
        <Fold
          isHidden={running.length === parts.length}
          title={<span className="clipped">{title}</span>}
        >
          {() => (
            <>
              {thoughts.length > 0 && (
                <Fold
                  isOpen={groups.length === 0}
                  title={
                    <>
                      <Brain />
                      Reasoning
                    </>
                  }
                >
                  {() => (
                    <Latest items={thoughts} step={20}>
                      {({ id, text }) => (
                        <p key={id} className="verbatim thought">
                          {text}
                        </p>
                      )}
                    </Latest>
                  )}
                </Fold>
              )}
              {groups.map(({ kind, title, steps }) => (
                <Group key={kind} kind={kind} title={title} steps={steps} />
              ))}
              {answered.map((it) => (
                <Answered key={it.id} approval={it} />
              ))}
            </>
          )}
        </Fold>
        {thinking && <p className="thought thinking">{thinking.text.slice(-300)}</p>}
        {running
          .slice(-8)
          .map((step) =>
            step.kind === 'agent' ? (
              <SubAgent key={step.id} step={step} isOpen />
            ) : (
              <Step key={step.id} step={step} isLive />
            ),
          )}
      </div>
    );
  },
  (a, b) => a.parts.length === b.parts.length && a.parts.every((it, n) => it === b.parts[n]),
);

function Group({
  kind,
  title,
  steps,
}: {
  kind: Kind;
  title: string;
  steps: StepPart[];
}): ReactNode {
  const Icon = ICONS[kind];
  const failed = steps.filter(({ status }) => status === 'failed').length;
  return (
    <Fold
      title={
        <>
          <Icon />
          {title}
          {failed > 0 && (
            <span className="aside" data-tone="danger">
              {failed} failed
            </span>
          )}
        </>
      }
    >
      {() => (
        <Latest items={steps} step={50}>
          {(step) =>
            kind === 'agent' ? (
              <SubAgent key={step.id} step={step} />
            ) : (
              <Step key={step.id} step={step} isOpen={steps.length <= 3 && kind !== 'read'} />
            )
          }
        </Latest>
      )}
    </Fold>
  );
}

function SubAgent({ step, isOpen }: { step: StepPart; isOpen?: boolean }): ReactNode {
  const { name, input, parts, output } = step;
  const task = typeof input.task === 'string' ? input.task : '';
  return (
    <Fold
      className="sub-agent"
      isOpen={isOpen}
      title={
        <>
          <Bot />
          <strong>{name}</strong>
          <span className="clipped">{task}</span>
          <StepState step={step} />
        </>
      }
    >
      {() => (
        <>
          {task.length > 60 && <p className="verbatim thought">{task}</p>}
          <Parts parts={parts} />
          {output && (
            <p className="verbatim" data-tone="danger">
              {output}
            </p>
          )}
        </>
      )}
    </Fold>
  );
}

function Answered({ approval: { request, answer } }: { approval: ApprovalPart }): ReactNode {
  const isRefused = answer?.decision === 'deny' || answer?.decision === 'unattended';
  const words =
    answer?.decision === 'answer' ? `Answered “${answer.text}”` : isRefused ? 'Denied' : 'Allowed';
  return (
    <p className="answered">
      {isRefused ? <ShieldX /> : <ShieldCheck />}
      {words}
      <code className="clipped">{printable(request.subject)}</code>
    </p>
  );
}
