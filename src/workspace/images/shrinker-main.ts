// The process that shrinks one image. It reads the file from stdin, takes the most bytes that the
// result may have as its argument, and prints an `Image` as JSON, or null if it cannot decode the file.
import { buffer } from 'node:stream/consumers';
import { shrink } from './shrink.js';

void buffer(process.stdin).then((bytes) => {
  process.stdout.write(JSON.stringify(shrink(bytes, Number(process.argv[2])) ?? null));
});
