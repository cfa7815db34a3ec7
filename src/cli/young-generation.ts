/** The last V8 that is known to have the flag. One that lacks it would complain on stderr. */
const LAST_KNOWN_V8 = 13;

/** With a changed flag, Node compiles each of its own modules anew. By now most are loaded. */
const AFTER_LAUNCH_MS = 200;

/**
 * Stops V8 from doubling the space for new objects, as it would over any long run. A step's garbage
 * dies young, so more room only adds to the peak. Returns the way to put the flag back.
 */
export function holdYoungGeneration(): () => void {
  let isHeld = false;
  if (Number.parseInt(process.versions.v8, 10) <= LAST_KNOWN_V8) {
    setTimeout(() => {
      growBy(1);
      isHeld = true;
    }, AFTER_LAUNCH_MS).unref();
  }
  return () => {
    if (isHeld) growBy(2);
  };
}

function growBy(factor: number): void {
  process.getBuiltinModule('node:v8').setFlagsFromString(`--semi-space-growth-factor=${factor}`);
}
