import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ANCHOR } from './conversion.js';
import { htmlToMarkdown } from './html-to-markdown.js';

const convert = (html, hash = '') =>
  htmlToMarkdown(html, new URL(`https://example.com/docs/a${hash}`));
const escaped = (text) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;');

test('keeps the main content, without navigation, scripts or inline data', () => {
  const prose = 'Call snake_case. '.repeat(10).trim();
  const html = `<title>Site</title><div>Sidebar</div><main><nav>Home</nav><script>run()</script>
    <h1>Guide<a href="#guide">¶</a></h1><p>${prose}</p><button>Copy</button><p hidden>Unseen</p>
    <img alt="Plot" src="data:image/png;base64,AAAA"><div role="tabpanel" hidden>pnpm add</div></main>`;
  expect(convert(html)).toBe(`# Guide\n\n${prose}\n\nPlot\n\npnpm add`);
});

test('keeps the navigation of a page that has nothing else', () => {
  expect(convert('<title>Index</title><nav><a href="b">B</a></nav>')).toBe(
    '# Index\n\n[B](https://example.com/docs/b)',
  );
});

test('makes links absolute, and leaves only the text of those that lead nowhere', () => {
  const links = '<a href="../b#c">B</a> <a href="#d">D</a> <a href="javascript:go()">E</a>';
  expect(convert(links)).toBe('[B](https://example.com/b#c) D E');
  expect(convert('<ul><li><a href="#d">D</a></ul>')).toBe('- [D](#d)');
  expect(convert('<base href="/v2/"><img alt="F" src="f.png">')).toBe(
    '![F](https://example.com/v2/f.png)',
  );
});

test.each([
  [
    'Sphinx',
    '<div class="highlight-py"><div class="highlight"><pre><span class="linenos">1</span>if a:\n  b</pre></div></div>',
  ],
  [
    'Docusaurus',
    '<pre class="language-py"><code><span>if a:<br></span><span>  b<br></span></code></pre>',
  ],
  ['MDN', '<pre class="brush: py notranslate"><code>if a:\n  <a href="/b">b</a></code></pre>'],
  [
    'a highlighter with a block for each line',
    '<pre data-language="py"><div><div>if a:</div></div><div><div>  b</div></div></pre>',
  ],
  [
    'a table with line numbers',
    '<table><tr><td class="linenos"><pre>1\n2</pre><td><pre><code class="language-py">if a:\n  b</code></pre></table>',
  ],
  ['code around the block', '<code class="language-py"><pre>if a:\n  b</pre></code>'],
])('keeps the lines, the indentation and the language of code from %s', (_, html) => {
  expect(convert(html)).toBe('```py\nif a:\n  b\n```');
});

test('any code comes out as it is, inside a fence that it cannot close', () => {
  const piece = fc.constantFrom(
    'a',
    ' ',
    '\t',
    '\n',
    '`',
    '```',
    '<b>',
    '&amp;',
    '*',
    '_',
    '|',
    '\\',
  );
  fc.assert(
    fc.property(fc.array(piece), (pieces) => {
      const code = `  x${pieces.join('')}y`;
      const [, fence, shown] = /^(`+)\n(.*)\n\1$/s.exec(convert(`<pre>${escaped(code)}</pre>`));
      expect(shown).toBe(code);
      expect(code).not.toContain(fence);
    }),
  );
});

test('keeps each value of a table in its column', () => {
  const html = `<table><thead><tr><th>A<th>B<th>C<tbody><tr><td rowspan="2">1<td colspan="2">a | b
    <tr><td><td><p>x<p>y</table>`;
  expect(convert(html)).toBe(
    '| A | B | C |\n| --- | --- | --- |\n| 1 | a \\| b | |\n| | | x<br>y |',
  );
});

test('numbers and indents lists', () => {
  expect(convert('<ol start="9"><li>a<ul><li>b</ul><li><pre>c</pre></ol>')).toBe(
    '9. a\n   - b\n10. ```\n    c\n    ```',
  );
});

test("marks the place of the URL's fragment, and changes nothing else", () => {
  const html = '<p>A</p><span id="é"></span><h2><a href="#é">§</a>B</h2>';
  expect(convert(html, '#é')).toBe(`A\n\n## ${ANCHOR}B`);
  expect(convert(html)).toBe('A\n\n## B');
});

test.each([
  ['is nested too deeply', () => '<span>'.repeat(20_000)],
  ['is too long', () => 'x'.repeat(9e6)],
  ['is too complex to convert', () => '<blockquote>'.repeat(400) + 'x'.repeat(200_000)],
  [
    'has too many elements',
    () =>
      `<p>${Array.from({ length: 400 }, (_, id) => `<b id=${id}>`).join('')}${'<p>x'.repeat(1000)}`,
  ],
])('refuses a page that %s', (problem, html) => {
  expect(() => convert(html())).toThrow(problem);
});

test('no markup loses a word or lets an inner mark out', () => {
  const tags = 'p div ul ol li b a pre code table tr td th h2 blockquote dt dd br sup'.split(' ');
  const tag = fc.constantFrom(
    ...tags.flatMap((it) => [`<${it}>`, `</${it}>`]),
    '<a href="b">',
    ' ',
  );
  fc.assert(
    fc.property(fc.array(fc.array(tag, { maxLength: 4 })), (groups) => {
      const markdown = convert(groups.map((it, index) => `${it.join('')}w${index}w`).join(''));
      expect(groups.filter((_, index) => !markdown.includes(`w${index}w`))).toEqual([]);
      expect(markdown).not.toMatch(/[\ufdd0-\ufdef]/);
    }),
    { numRuns: 300 },
  );
});

test("marks a footnote's number, which would otherwise read as part of the sentence", () => {
  const mark = '<a class="footnote-reference brackets" href="#id9">2</a>';
  expect(convert(`<p>Only = is allowed. ${mark}</p>`)).toBe('Only = is allowed. [^2]');
});
