// Rewrites a SmolLM2 or SmolLM3 folder from the hub (bfloat16 safetensors) as one GGUF file.
import {
  closeSync,
  existsSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  writeSync,
} from 'node:fs';
import { join } from 'node:path';

const ALIGNMENT = 32;
const [UINT32, INT32, FLOAT32, BOOL, STRING, ARRAY] = [4, 5, 6, 7, 8, 9];
const [F32_TENSOR, BF16_TENSOR] = [0, 30];
const [ORDINARY_TOKEN, CONTROL_TOKEN, ADDED_TOKEN] = [1, 3, 4];

const NAMES = {
  embed_tokens: 'token_embd',
  norm: 'output_norm',
  input_layernorm: 'attn_norm',
  post_attention_layernorm: 'ffn_norm',
  q_proj: 'attn_q',
  k_proj: 'attn_k',
  v_proj: 'attn_v',
  o_proj: 'attn_output',
  gate_proj: 'ffn_gate',
  up_proj: 'ffn_up',
  down_proj: 'ffn_down',
};

export function toGguf(folder, target) {
  const config = JSON.parse(readFileSync(join(folder, 'config.json'), 'utf8'));
  const metadata = Object.entries({ ...shapeOf(config), ...tokenizerOf(folder, config) });
  const tensors = readdirSync(folder)
    .filter((name) => name.endsWith('.safetensors'))
    .flatMap((name) => tensorsIn(join(folder, name), config));

  let offset = 0;
  const index = tensors.flatMap(({ name, shape, type, size }) => {
    const entry = [
      text(name),
      u32(shape.length),
      ...shape.toReversed().map(u64),
      u32(type),
      u64(offset),
    ];
    offset += size + padding(size).length;
    return entry;
  });
  const header = Buffer.concat([
    ...[Buffer.from('GGUF'), u32(3), u64(tensors.length), u64(metadata.length)],
    ...metadata.flatMap(([key, [type, value]]) => [text(key), u32(type), value]),
    ...index,
  ]);
  const file = openSync(target, 'w');
  for (const read of [() => header, ...tensors.map((tensor) => tensor.read)]) {
    const bytes = read();
    writeSync(file, bytes);
    writeSync(file, padding(bytes.length));
  }
  closeSync(file);
}

function shapeOf(config) {
  const kind = config.model_type;
  const whole = (value) => [UINT32, u32(value)];
  const real = (value) => [FLOAT32, Buffer.from(Float32Array.of(value).buffer)];
  return {
    'general.architecture': [STRING, text(kind)],
    [`${kind}.block_count`]: whole(config.num_hidden_layers),
    [`${kind}.context_length`]: whole(config.max_position_embeddings),
    [`${kind}.embedding_length`]: whole(config.hidden_size),
    [`${kind}.feed_forward_length`]: whole(config.intermediate_size),
    [`${kind}.attention.head_count`]: whole(config.num_attention_heads),
    [`${kind}.attention.head_count_kv`]: whole(config.num_key_value_heads),
    [`${kind}.attention.layer_norm_rms_epsilon`]: real(config.rms_norm_eps),
    [`${kind}.rope.freq_base`]: real(config.rope_theta),
  };
}

function tokenizerOf(folder, config) {
  const read = (name) => readFileSync(join(folder, name), 'utf8');
  const { model, added_tokens: added } = JSON.parse(read('tokenizer.json'));
  const [tokens, types] = [[], []];
  for (const [token, id] of Object.entries(model.vocab))
    [tokens[id], types[id]] = [token, ORDINARY_TOKEN];
  for (const { id, content, special } of added) {
    [tokens[id], types[id]] = [content, special ? CONTROL_TOKEN : ADDED_TOKEN];
  }
  const merges = model.merges.map((pair) => [pair].flat().join(' '));
  const template = existsSync(join(folder, 'chat_template.jinja'))
    ? read('chat_template.jinja')
    : JSON.parse(read('tokenizer_config.json')).chat_template;
  const list = (type, items) => [ARRAY, Buffer.concat([u32(type), u64(items.length), ...items])];
  return {
    'tokenizer.ggml.model': [STRING, text('gpt2')],
    'tokenizer.ggml.pre': [STRING, text(config.model_type === 'llama' ? 'smollm' : 'llama-bpe')],
    'tokenizer.ggml.tokens': list(STRING, tokens.map(text)),
    'tokenizer.ggml.token_type': list(INT32, types.map(u32)),
    'tokenizer.ggml.merges': list(STRING, merges.map(text)),
    'tokenizer.ggml.bos_token_id': [UINT32, u32(config.bos_token_id)],
    'tokenizer.ggml.eos_token_id': [UINT32, u32(config.eos_token_id)],
    'tokenizer.ggml.add_bos_token': [BOOL, Buffer.of(0)],
    'tokenizer.chat_template': [STRING, text(template)],
  };
}

function tensorsIn(path, config) {
  const length = Number(bytesOf(path, 0, 8).readBigUInt64LE());
  const { __metadata__: _about, ...entries } = JSON.parse(bytesOf(path, 8, length).toString());
  return Object.entries(entries).map(
    ([
      key,
      {
        shape,
        data_offsets: [start, end],
      },
    ]) => {
      const [, layer, part] = /^model\.(?:layers\.(\d+)\.)?(?:\w+\.)?(\w+)\.weight$/.exec(key);
      const name = `${layer ? `blk.${layer}.` : ''}${NAMES[part]}.weight`;
      const stored = () => bytesOf(path, 8 + length + start, end - start);
      if (shape.length === 1) {
        return { name, shape, type: F32_TENSOR, size: shape[0] * 4, read: () => widened(stored()) };
      }
      const headSize = config.hidden_size / config.num_attention_heads;
      const read = /^[qk]_proj$/.test(part) ? () => paired(stored(), shape, headSize) : stored;
      return { name, shape, type: BF16_TENSOR, size: end - start, read };
    },
  );
}

/** A bfloat16 is the upper half of a float32. */
function widened(bytes) {
  const wide = Buffer.alloc(bytes.length * 2);
  for (let at = 0; at < bytes.length; at += 2) bytes.copy(wide, at * 2 + 2, at, at + 2);
  return wide;
}

/** llama.cpp rotates neighbouring rows of a head, where the original rotates its two halves. */
function paired(bytes, [rows, columns], headSize) {
  const result = Buffer.alloc(bytes.length);
  const width = columns * 2;
  for (let row = 0; row < rows; row++) {
    const within = row % headSize;
    const from = row - within + Math.floor(within / 2) + (within % 2) * (headSize / 2);
    bytes.copy(result, row * width, from * width, (from + 1) * width);
  }
  return result;
}

function bytesOf(path, position, length) {
  const [file, bytes] = [openSync(path), Buffer.alloc(length)];
  readSync(file, bytes, 0, length, position);
  closeSync(file);
  return bytes;
}

const u32 = (value) => Buffer.from(Uint32Array.of(value).buffer);
const u64 = (value) => Buffer.from(BigUint64Array.of(BigInt(value)).buffer);
const text = (value) => Buffer.concat([u64(Buffer.byteLength(value)), Buffer.from(value)]);
const padding = (size) => Buffer.alloc((ALIGNMENT - (size % ALIGNMENT)) % ALIGNMENT);
