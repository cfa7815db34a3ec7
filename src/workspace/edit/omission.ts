const MIN_LOST_LINES = 10;
const MAX_KEPT_SHARE = 0.75;
const MAX_MARKER_LENGTH = 200;

const COMMENT_OR_ELLIPSIS = /^(\/\/|#|\/?\*|\{\s*\/\*|<!--|--|;|%|[[(]|"""|\.\.\.|…)/;
const MARKERS = [
  /\b(rest|remainder) of\b.*\b(file|code|class|module|functions?|methods?|implementation)\b/i,
  /\b(unchanged|omitted|truncated|for brevity|as before|(remains?|stays?) the same)\b/i,
  /(\.\.\.|…).*\b(existing|previous|remaining|other|original|rest|same)\b/i,
  /\b(existing|previous|remaining|other|original|rest)\b.*(\.\.\.|…|\bhere\W*$)/i,
];

/** Throws when much of a text is gone, and a new comment pretends that it is still there. */
export function refuseOmission(before: string, after: string): void {
  const [oldLines, newLines] = [before.split('\n'), after.split('\n')];
  const lost = oldLines.length - newLines.length;
  if (lost < MIN_LOST_LINES || newLines.length > oldLines.length * MAX_KEPT_SHARE) return;
  const marker = newLines
    .map((line) => line.trim())
    .find((line) => isMarker(line) && !before.includes(line));
  if (marker === undefined) return;
  throw new Error(
    `${lost} lines would be deleted, and "${marker}" looks like a placeholder for them. ` +
      'Nothing was written. Give the complete text, or change only the parts that differ with ' +
      'edit_file. If you do mean to delete the lines, leave out that comment.',
  );
}

function isMarker(line: string): boolean {
  if (line.length > MAX_MARKER_LENGTH || !COMMENT_OR_ELLIPSIS.test(line)) return false;
  return MARKERS.some((marker) => marker.test(line));
}
