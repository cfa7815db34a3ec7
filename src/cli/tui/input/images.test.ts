import { expect, test } from 'vitest';
import { imagePathsIn } from './images.js';

test.each([
  ['see shot.png, then (b.JPG).', ['shot.png', 'b.JPG']],
  ['/a/Screen\\ Shot\\ 1\u202fPM.png here', ['/a/Screen Shot 1\u202fPM.png']],
  [`it's '/a/b c.webp' or "d e.gif"`, ['/a/b c.webp', 'd e.gif']],
  ['@a.png and a.png.txt', []],
])('the images in %j', (text, paths) => {
  expect(imagePathsIn(text)).toEqual(paths);
});
