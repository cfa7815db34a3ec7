const HELVETICA = '/Subtype/Type1/BaseFont/Helvetica';

/**
 * A PDF with a page for each content stream, such as `(Hello) Tj`. It has no table of offsets,
 * which readers rebuild.
 */
export function pdf(contents, { font = HELVETICA, page = '', stream = '', trailer = '' } = {}) {
  const kids = contents.map((_, n) => `${4 + 2 * n} 0 R`).join(' ');
  const objects = [
    '<</Type/Catalog/Pages 2 0 R>>',
    `<</Type/Pages/Kids[${kids}]/Count ${contents.length}>>`,
    `<</Type/Font${font}>>`,
    ...contents.flatMap((content, n) => {
      const data = stream ? content : `BT /F 1 Tf 1 TL 10 9000 Td ${content} ET`;
      const resources = `/MediaBox[0 0 9999 9999]/Resources<</Font<</F 3 0 R>>>>`;
      return [
        `<</Type/Page/Parent 2 0 R${resources}/Contents ${5 + 2 * n} 0 R${page}>>`,
        `<</Length ${data.length}${stream}>>\nstream\n${data}\nendstream`,
      ];
    }),
  ];
  const body = objects.map((it, n) => `${n + 1} 0 obj\n${it}\nendobj\n`).join('');
  return Buffer.from(`%PDF-1.4\n${body}trailer\n<</Root 1 0 R${trailer}>>\n%%EOF\n`, 'latin1');
}
