// A forge that serves real git over HTTP, and answers the pull request API as GitHub and GitLab document it.
import { spawnSync } from 'node:child_process';
import { createServer } from 'node:http';
import { dirname } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

const APIS = {
  github: {
    probe: '/api/v3/meta',
    list: '/api/v3/repos/team/app/pulls',
    update: 'PATCH',
    matches: (pull, query) =>
      query.get('state') === 'open' && query.get('head') === `team:${pull.head}`,
    shown: (pull, n) => ({
      id: 900 + n,
      number: n,
      html_url: `https://forge.test/pull/${n}`,
      draft: !!pull.draft,
      title: pull.title,
      body: pull.body,
    }),
    exists: [
      422,
      {
        message: 'Validation Failed',
        errors: [{ message: 'A pull request already exists for team:x.' }],
      },
    ],
  },
  gitlab: {
    probe: '/api/v4/version',
    list: '/api/v4/projects/team%2Fapp/merge_requests',
    update: 'PUT',
    matches: (pull, query) =>
      query.get('state') === 'opened' && query.get('source_branch') === pull.source_branch,
    shown: (pull, n) => ({
      id: 900 + n,
      iid: n,
      web_url: `https://forge.test/pull/${n}`,
      draft: pull.title.startsWith('Draft:'),
      title: pull.title,
      description: pull.description,
    }),
    exists: [
      409,
      { message: ['Another open merge request already exists for this source branch: !1'] },
    ],
  },
};

/** `before(request)` may give `[status, body, headers]` to answer in the forge's place. */
export async function startForge(kind, remote) {
  const api = APIS[kind];
  const forge = { token: 'first-token', pulls: [], before: () => undefined, isListStale: false };

  function answerApi({ method, headers }, { pathname, searchParams }, body) {
    if (headers.authorization !== `Bearer ${forge.token}`)
      return [
        pathname.startsWith(dirname(api.probe)) ? 401 : 404,
        pathname.startsWith(dirname(api.probe)) ? { message: 'Bad credentials' } : 'Not found',
      ];
    if (pathname === api.probe) return [200, {}];
    if (pathname === api.list && method === 'GET') {
      const open = forge.isListStale
        ? []
        : forge.pulls.flatMap((it, n) =>
            api.matches(it, searchParams) ? api.shown(it, n + 1) : [],
          );
      forge.isListStale = false;
      return [200, open];
    }
    if (pathname === api.list)
      return forge.pulls.length > 0 ? api.exists : [201, api.shown(body, forge.pulls.push(body))];
    if (pathname !== `${api.list}/1` || method !== api.update) return [404, 'Not found'];
    return [200, api.shown(Object.assign(forge.pulls[0], body), 1)];
  }

  function answerGit({ method, headers }, { pathname, search }, input) {
    const [, password] = atob(headers.authorization?.replace('Basic ', '') ?? '').split(':');
    if (password !== forge.token) return [401, '', { 'www-authenticate': 'Basic' }];
    const env = {
      PATH: process.env.PATH,
      GIT_PROJECT_ROOT: remote.url,
      GIT_HTTP_EXPORT_ALL: '1',
      REMOTE_USER: 'tenon',
      REQUEST_METHOD: method,
      PATH_INFO: pathname.replace('/team/app.git', ''),
      QUERY_STRING: search.slice(1),
      CONTENT_TYPE: headers['content-type'],
      HTTP_CONTENT_ENCODING: headers['content-encoding'],
    };
    const { stdout } = spawnSync('git', ['http-backend'], { env, input });
    const end = stdout.indexOf('\r\n\r\n');
    return [
      200,
      stdout.subarray(end + 4),
      { 'content-type': /Content-Type: (.*)/.exec(stdout.subarray(0, end))[1] },
    ];
  }

  const server = createServer(async (request, response) => {
    const [url, input] = [new URL(request.url, 'http://forge'), await buffer(request)];
    const answer = () =>
      url.pathname.startsWith('/api/')
        ? answerApi(request, url, JSON.parse(String(input) || '{}'))
        : answerGit(request, url, input);
    const [status, body, headers] = (await forge.before(request, answer)) ?? answer();
    response
      .writeHead(status, headers)
      .end(typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body));
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void server.close().closeAllConnections());
  return Object.assign(forge, { url: `http://127.0.0.1:${server.address().port}/team/app.git` });
}
