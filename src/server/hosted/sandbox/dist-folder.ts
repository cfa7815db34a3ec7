// Stands in for system/dist-folder.ts in the hosted sandbox's bundle, which cannot look Tenon up.
export function distFolder(): string {
  return process.env.TENON_DIST ?? '';
}
