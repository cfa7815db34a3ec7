// AWS's signatures and binary event stream, written from their specifications, with no library.
import { createHash, createHmac } from 'node:crypto';
import { crc32 } from 'node:zlib';

const sha256 = (text) => createHash('sha256').update(text).digest('hex');
const escaped = (text) =>
  encodeURIComponent(text).replace(
    /[!'()*]/g,
    (it) => `%${it.charCodeAt(0).toString(16).toUpperCase()}`,
  );

/** `keys` has `{ secret, token }` by access key id. Returns the signer, or a `problem`. */
export function verifySignature({ method, path, headers, text }, keys) {
  const form = /^AWS4-HMAC-SHA256 Credential=(\w+)\/(.+), ?SignedHeaders=(.+), ?Signature=(\w+)$/;
  const [, keyId, scope, names, signature] = form.exec(headers.authorization) ?? [];
  if (!keyId) return { problem: 'Missing Authentication Token' };
  const { secret, token } = keys[keyId] ?? {};
  if (!secret || token !== headers['x-amz-security-token']) {
    return { problem: 'The security token included in the request is invalid.' };
  }
  const signed = names.split(';');
  const required = Object.keys(headers).filter((name) => /^(host$|x-amz-)/.test(name));
  const canonical = [
    method,
    // Every service but S3 encodes the path a second time.
    path.split('/').map(escaped).join('/'),
    '',
    ...signed.map((name) => `${name}:${headers[name]}`),
    '',
    names,
    sha256(text),
  ].join('\n');
  const toSign = ['AWS4-HMAC-SHA256', headers['x-amz-date'], scope, sha256(canonical)].join('\n');
  const expected = [...scope.split('/'), toSign].reduce(
    (key, part) => createHmac('sha256', key).update(part).digest(),
    `AWS4${secret}`,
  );
  if (expected.toString('hex') !== signature || required.some((it) => !signed.includes(it))) {
    return { problem: `The request signature we calculated does not match: '${canonical}'` };
  }
  const [, region, service] = scope.split('/');
  return { keyId, region, service };
}

const uint32 = (value) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex');

/** One message. A `type` that ends in "Exception" makes it an exception. */
export function awsMessage(type, payload) {
  const kind = type.endsWith('Exception') ? 'exception' : 'event';
  const fields = { ':message-type': kind, [`:${kind}-type`]: type };
  const headers = Buffer.concat(
    Object.entries(fields).flatMap(([name, value]) =>
      [[name.length], name, [7, 0, value.length], value].map((it) => Buffer.from(it)),
    ),
  );
  // Bedrock pads each event with a field `p`.
  const body = Buffer.from(JSON.stringify({ ...payload, p: 'abcdefgh' }));
  const prelude = Buffer.concat([headers.length + body.length + 16, headers.length].map(uint32));
  const message = Buffer.concat([prelude, uint32(crc32(prelude)), headers, body]);
  return Buffer.concat([message, uint32(crc32(message))]);
}
