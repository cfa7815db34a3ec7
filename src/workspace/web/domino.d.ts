/// <reference lib="dom" />

// The package's own types are for its former name.
declare module '@mixmark-io/domino' {
  export function createDocument(html: string, force: true): Document;
}
