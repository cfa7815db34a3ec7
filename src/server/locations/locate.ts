import type { ServerContext } from '../context.js';
import type { OwnedThread } from '../data/threads.js';
import type { FileLocation } from './file-location.js';
import { hostedFiles } from './hosted-files.js';
import { hybridFiles } from './hybrid-files.js';
import { noFiles } from './no-files.js';

export function fileLocationOf(context: ServerContext, thread: OwnedThread): FileLocation {
  switch (thread.kind) {
    case 'plain':
      return noFiles(context);
    case 'hybrid':
      return hybridFiles(context, thread);
    case 'hosted':
      return hostedFiles(context, thread);
  }
}
