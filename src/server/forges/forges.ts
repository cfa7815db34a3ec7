// How each kind of forge finds, opens and updates the pull request of a branch.
import * as z from 'zod';
import type { Answer, ForgeApi } from './forge-api.js';

export type Proposal = {
  branch: string;
  base: string;
  title: string;
  body: string;
  draft?: boolean;
};

export type Text = Pick<Proposal, 'title' | 'body'>;

export type Found = Text & { number: number; url: string; isDraft: boolean };

export interface Forge {
  find(branch: string): Promise<Found | undefined>;
  create(proposal: Proposal): Promise<Answer>;
  update(found: Found, proposal: Proposal): Promise<Answer>;
  read(body: unknown): Found;
}

const MAX_PAGES = 200;

/** Only http and https, because the web app shows it as a link. */
const webUrl = z.url({ protocol: /^https?$/ });

const pull = z.object({
  number: z.int(),
  html_url: webUrl,
  title: z.string().optional(),
  body: z.string().nullish(),
  draft: z.boolean().optional(),
  head: z.object({ ref: z.string() }).optional(),
});

const mergeRequest = z.object({
  iid: z.int(),
  web_url: webUrl,
  draft: z.boolean().optional(),
  title: z.string().optional(),
  description: z.string().nullish(),
});

function readPull(given: unknown): Found {
  const { number, html_url: url, draft, title = '', body } = pull.parse(given);
  return {
    number,
    url,
    title: title.replace(/^WIP: /, ''),
    body: body ?? '',
    isDraft: draft ?? title.startsWith('WIP:'),
  };
}

/** `path` is `OWNER/REPO`. */
export function gitHub(api: ForgeApi, path: string): Forge {
  const pulls = `/repos/${path}/pulls`;
  return {
    read: readPull,
    async find(branch) {
      const query = new URLSearchParams({ state: 'open', head: `${path.split('/')[0]}:${branch}` });
      const [found] = z
        .array(z.unknown())
        .parse(api.expect(await api.call('GET', `${pulls}?${query}`)));
      return found ? readPull(found) : undefined;
    },
    create: ({ branch: head, ...rest }) => api.call('POST', pulls, { head, ...rest }),
    update: ({ number }, { title, body }) =>
      api.call('PATCH', `${pulls}/${number}`, { title, body }),
  };
}

/** Also works for Forgejo. */
export function gitea(api: ForgeApi, path: string): Forge {
  const pulls = `/repos/${path}/pulls`;
  const titled = (title: string, isDraft?: boolean): string => (isDraft ? `WIP: ${title}` : title);
  return {
    read: readPull,
    async find(branch) {
      for (let page = 1; page <= MAX_PAGES; page++) {
        const open = z
          .array(pull)
          .parse(api.expect(await api.call('GET', `${pulls}?state=open&limit=50&page=${page}`)));
        const found = open.find(({ head }) => head?.ref === branch);
        if (found || open.length === 0) return found && readPull(found);
      }
      return undefined;
    },
    create: ({ branch, base, title, body, draft }) =>
      api.call('POST', pulls, { head: branch, base, title: titled(title, draft), body }),
    update: (found, { title, body, draft }) =>
      api.call('PATCH', `${pulls}/${found.number}`, {
        title: titled(title, draft ?? found.isDraft),
        body,
      }),
  };
}

export function gitLab(api: ForgeApi, path: string): Forge {
  const requests = `/projects/${encodeURIComponent(path)}/merge_requests`;
  const read = (body: unknown): Found => {
    const { iid, web_url: url, draft, title = '', description } = mergeRequest.parse(body);
    const text = {
      title: title.replace(/^Draft: /, ''),
      body: (description ?? '').replaceAll('\u200b/', '/'),
    };
    return { number: iid, url, isDraft: draft === true, ...text };
  };
  // GitLab runs a line such as `/merge` as a quick action, with the token's rights.
  const textOf = ({ title, body }: Proposal, isDraft?: boolean) => ({
    title: isDraft ? `Draft: ${title}` : title,
    description: body.replaceAll('\r', '').replace(/^([ \t]*)\//gm, '$1\u200b/'),
  });
  return {
    read,
    async find(branch) {
      const query = new URLSearchParams({ state: 'opened', source_branch: branch });
      const [found] = z
        .array(z.unknown())
        .parse(api.expect(await api.call('GET', `${requests}?${query}`)));
      return found ? read(found) : undefined;
    },
    create: (it) =>
      api.call('POST', requests, {
        source_branch: it.branch,
        target_branch: it.base,
        ...textOf(it, it.draft),
      }),
    update: (found, it) =>
      api.call('PUT', `${requests}/${found.number}`, textOf(it, it.draft ?? found.isDraft)),
  };
}
