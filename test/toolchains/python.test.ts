import { testToolchains } from './toolchain.js';

const sources = {
  '.gitignore': '.venv\n',
  'check.py': `import six\nprint(six.ensure_str(b'PASSED'))\n`,
};
const PYPROJECT = `[project]
name = "tiny"
version = "1.0.0"
requires-python = ">=3.9"
dependencies = ["six==1.16.0"]
`;

testToolchains([
  {
    // pip always asks the index, so it cannot work offline.
    name: 'pip',
    needs: ['python3 -m ensurepip --version'],
    files: { ...sources, 'requirements.txt': 'six==1.16.0\n' },
    command: `{ test -d .venv || python3 -m venv .venv; } && . .venv/bin/activate &&
      pip install -r requirements.txt && python check.py`,
  },
  {
    name: 'uv',
    needs: ['uv --version', 'python3 --version'],
    files: { ...sources, 'pyproject.toml': PYPROJECT },
    command: 'uv sync && uv run check.py',
    offline: 'uv run --offline check.py',
    installsInProject: true,
  },
  {
    // Poetry asks the index too, even with a lockfile and a full cache.
    name: 'Poetry',
    needs: ['poetry --version'],
    files: { ...sources, 'pyproject.toml': `${PYPROJECT}\n[tool.poetry]\npackage-mode = false\n` },
    command: 'poetry install && poetry run python check.py',
  },
]);
