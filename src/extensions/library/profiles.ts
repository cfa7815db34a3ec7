import { closest, distance } from 'fastest-levenshtein';
import { preview } from '../../core/clip.js';
import { type AgentProfile, type Definitions, toName } from '../../core/definitions.js';
import { TenonError } from '../../core/errors.js';

const BUILT_IN = {
  agent: ['Agent', 'Makes changes and runs commands'],
  ask: ['Ask', 'Answers questions, and changes nothing'],
  plan: ['Plan', 'Studies the code and leaves numbered steps'],
  team: ['Team', 'Plans, builds, tests and verifies, with an agent for each'],
  auto: ['Auto', 'Picks the agent that fits the project and the task'],
} as const;

/** The built-in agents, and then the user's. A remix shows what its base has and it does not. */
export function profilesOf({ markdownAgents, codeAgents }: Definitions): AgentProfile[] {
  const builtIn = Object.entries(BUILT_IN).map(
    ([name, [title, description]]): AgentProfile => ({
      kind: 'built-in',
      name,
      title,
      description,
    }),
  );
  const own: AgentProfile[] = [...markdownAgents, ...codeAgents].map(({ profile }) => profile);
  const byName = new Map(own.toReversed().map((profile) => [profile.name, profile]));
  const whole = new Map<AgentProfile, AgentProfile>();
  const inherit = (profile: AgentProfile): AgentProfile => {
    const base = byName.get(profile.remixOf?.name ?? '');
    if (!base || whole.has(profile)) return whole.get(profile) ?? profile;
    const { greeting, avatar, actions, tags, needsTrust, description } = inherit(base);
    const shared = { greeting, avatar, actions, tags, needsTrust };
    const merged = { ...shared, ...profile, description: profile.description || description };
    whole.set(profile, merged);
    return merged;
  };
  return [...builtIn, ...own.map(inherit).sort((a, b) => (a.name < b.name ? -1 : 1))];
}

/** The agent that a user means by this name or title. Throws if there is none that can run. */
export function findProfile(definitions: Definitions, typed: string): AgentProfile {
  const profiles = profilesOf(definitions);
  const wanted = toName(typed);
  const found =
    profiles.find(({ name }) => name === wanted) ??
    profiles.find(({ title }) => toName(title) === wanted);
  if (found?.needsTrust) {
    const problem = `${found.name} runs code that you have not trusted, or that has changed since.`;
    throw new TenonError('usage', `${problem} Read it, then add --trust.`);
  }
  if (found) return found;
  const names = profiles.map(({ name }) => name);
  const nearest = closest(wanted.slice(0, 64), names);
  const guess = distance(wanted.slice(0, 64), nearest) <= 2 ? `Did you mean "${nearest}"? ` : '';
  const problem = `There is no agent "${preview(typed, 80)}". ${guess}Use ${names.join(', ')}.`;
  throw new TenonError('usage', [...definitions.problems, problem].join('\n'));
}
