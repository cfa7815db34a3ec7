/** Measures JSON without parsing it, since megabytes of `[` or `{},` would parse into gigabytes. Stops after `maxValues`. */
export function measureJson(json: string, maxValues: number): { depth: number; values: number } {
  let [level, depth, values, isInString] = [0, 0, 0, false];
  for (let at = 0; at < json.length && values <= maxValues; at++) {
    const character = json[at];
    const opens = character === '[' || character === '{';
    if (character === '"') isInString = !isInString;
    else if (isInString) at += Number(character === '\\');
    else if (character === ']' || character === '}') level--;
    else if (opens || character === ',') values++;
    if (opens && !isInString) depth = Math.max(depth, ++level);
  }
  return { depth, values };
}
