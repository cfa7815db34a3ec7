// The page's policy forbids the code that zod would compile. This has to come before any schema.
import * as z from 'zod';

z.config({ jitless: true });
