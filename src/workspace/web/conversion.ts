// What Tenon and the process that converts a page to Markdown agree on.

/** Stands in the text at the place that the URL's fragment names. It is a noncharacter. */
export const ANCHOR = '\ufdd0';

export type Conversion = { markdown: string } | { problem: string };

/** The message continues the words "The page's HTML". */
export class TooComplex extends Error {}
