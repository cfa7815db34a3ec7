/** `1.`, `1)`, `## 1.`, `**1.**` or `Step 1:`, at the start of a line. */
const MARKER = /^(?:#{1,6} +)?(\*\*)?(?:step +(\d{1,3})\b[.:)]?|(\d{1,3})[.)])(\*\*)?:?(?: +|$)/i;

/** Returns the items of the longest numbered list in `text`, each with its continuation lines. */
export function numberedItems(text: string): string[] {
  const lists: string[][] = [];
  let isCode = false;
  for (const line of text.split(/\r?\n/)) {
    const marker = isCode ? null : MARKER.exec(line);
    const number = Number(marker?.[2] ?? marker?.[3]);
    if (/^\s*```/.test(line)) isCode = !isCode;
    if (number === 1) lists.push([]);
    const list = lists.at(-1);
    if (marker && list?.length === number - 1) {
      const bold = marker[1] && !marker[4] ? '**' : '';
      list.push(bold + line.slice(marker[0].length));
    } else list?.push(`${list.pop()}\n${line}`);
  }
  const longest = lists.reduce((a, b) => (b.length >= a.length ? b : a), []);
  return longest.map((step) => step.trim());
}
