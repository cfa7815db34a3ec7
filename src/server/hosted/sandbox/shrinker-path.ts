// Stands in for images/shrinker-path.ts in the hosted sandbox's bundle, which cannot look Tenon up.
export function shrinkerPath(): string {
  return process.env.TENON_IMAGE_SHRINKER ?? '';
}
