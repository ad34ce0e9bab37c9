/*
 * Converts a SmolLM2 model from Hugging Face's layout to GGUF, which llama.cpp loads. llama.cpp's own converter needs
 * PyTorch, and this needs nothing. The format is at https://github.com/ggml-org/ggml/blob/master/docs/gguf.md.
 */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const VALUE = { u32: 4, i32: 5, f32: 6, text: 8, array: 9 };
const TENSOR = { f32: 0, bf16: 30 };
const TOKEN = { normal: 1, control: 3 };
const ALIGNMENT = 32;
const TENSOR_NAMES = {
  embed_tokens: "token_embd",
  norm: "output_norm",
  input_layernorm: "attn_norm",
  post_attention_layernorm: "ffn_norm",
  q_proj: "attn_q",
  k_proj: "attn_k",
  v_proj: "attn_v",
  o_proj: "attn_output",
  gate_proj: "ffn_gate",
  up_proj: "ffn_up",
  down_proj: "ffn_down",
};

const bytesOf = (array) => Buffer.from(array.buffer);
const u32 = (value) => bytesOf(Uint32Array.of(value));
const u64 = (value) => bytesOf(BigUint64Array.of(BigInt(value)));
const text = (value) => Buffer.concat([u64(Buffer.byteLength(value)), Buffer.from(value)]);
const ENCODERS = { u32, i32: u32, f32: (value) => bytesOf(Float32Array.of(value)), text };
const padding = (length) => Buffer.alloc((ALIGNMENT - (length % ALIGNMENT)) % ALIGNMENT);

function field([key, type, value]) {
  if (!Array.isArray(value)) return [text(key), u32(VALUE[type]), ENCODERS[type](value)];
  return [text(key), u32(VALUE.array), u32(VALUE[type]), u64(value.length), Buffer.concat(value.map(ENCODERS[type]))];
}

function metadata(config, { model, added_tokens }, { chat_template }) {
  const tokens = [];
  for (const [token, id] of Object.entries(model.vocab)) tokens[id] = token;
  const special = new Set(added_tokens.map(({ id }) => id));
  return [
    ["general.architecture", "text", "llama"],
    ["llama.context_length", "u32", config.max_position_embeddings],
    ["llama.embedding_length", "u32", config.hidden_size],
    ["llama.block_count", "u32", config.num_hidden_layers],
    ["llama.feed_forward_length", "u32", config.intermediate_size],
    ["llama.attention.head_count", "u32", config.num_attention_heads],
    ["llama.attention.head_count_kv", "u32", config.num_key_value_heads],
    ["llama.attention.layer_norm_rms_epsilon", "f32", config.rms_norm_eps],
    ["llama.rope.freq_base", "f32", config.rope_theta],
    ["tokenizer.ggml.model", "text", "gpt2"],
    ["tokenizer.ggml.pre", "text", "smollm"],
    ["tokenizer.ggml.tokens", "text", tokens],
    ["tokenizer.ggml.token_type", "i32", tokens.map((_token, id) => (special.has(id) ? TOKEN.control : TOKEN.normal))],
    ["tokenizer.ggml.merges", "text", model.merges.map((merge) => [merge].flat().join(" "))],
    ["tokenizer.ggml.bos_token_id", "u32", config.bos_token_id],
    ["tokenizer.ggml.eos_token_id", "u32", config.eos_token_id],
    ["tokenizer.chat_template", "text", chat_template],
  ];
}

/** Hugging Face stores each head's rotated rows as two halves, and llama.cpp as pairs. */
function interleaved(data, rows, heads) {
  const [rowBytes, perHead] = [data.length / rows, rows / heads];
  const order = Array.from({ length: rows }, (_row, at) => {
    const inHead = at % perHead;
    return at - inHead + (inHead % 2) * (perHead / 2) + Math.floor(inHead / 2);
  });
  return Buffer.concat(order.map((row) => data.subarray(row * rowBytes, (row + 1) * rowBytes)));
}

/** A bfloat16 is the upper half of a float32. */
function widened(data) {
  return bytesOf(Uint32Array.from({ length: data.length / 2 }, (_value, at) => data.readUInt16LE(2 * at) << 16));
}

function tensorsOf(file, config) {
  const start = 8 + Number(file.readBigUInt64LE(0));
  const { __metadata__, ...listed } = JSON.parse(file.toString("utf8", 8, start));
  const headsOf = { q_proj: config.num_attention_heads, k_proj: config.num_key_value_heads };
  return Object.entries(listed).map(([key, { dtype, shape, data_offsets }]) => {
    const [part, layer] = [key.split(".").at(-2), /layers\.(\d+)/.exec(key)?.[1]];
    if (dtype !== "BF16" || !TENSOR_NAMES[part]) throw new Error(`\`${key}\` is not a tensor of SmolLM2.`);
    const name = `${layer === undefined ? "" : `blk.${layer}.`}${TENSOR_NAMES[part]}.weight`;
    const data = file.subarray(start + data_offsets[0], start + data_offsets[1]);
    if (shape.length === 1) return { name, shape, type: TENSOR.f32, data: widened(data) };
    return { name, shape, type: TENSOR.bf16, data: headsOf[part] ? interleaved(data, shape[0], headsOf[part]) : data };
  });
}

export function convert(folder, output) {
  const json = (name) => JSON.parse(readFileSync(join(folder, name), "utf8"));
  const config = json("config.json");
  const fields = metadata(config, json("tokenizer.json"), json("tokenizer_config.json"));
  const tensors = tensorsOf(readFileSync(join(folder, "model.safetensors")), config);
  let offset = 0;
  const index = tensors.flatMap(({ name, shape, type, data }) => {
    const entry = [text(name), u32(shape.length), ...shape.toReversed().map(u64), u32(type), u64(offset)];
    offset += data.length + padding(data.length).length;
    return entry;
  });
  const head = Buffer.concat([
    Buffer.from("GGUF"),
    u32(3),
    u64(tensors.length),
    u64(fields.length),
    ...fields.flatMap(field),
    ...index,
  ]);
  writeFileSync(output, "");
  for (const part of [head, ...tensors.map(({ data }) => data)])
    writeFileSync(output, Buffer.concat([part, padding(part.length)]), { flag: "a" });
}
