// The Content Security Policy forbids the `eval` with which zod compiles schemas. Import this file
// before any schema is defined.
import * as z from 'zod';

z.config({ jitless: true });
