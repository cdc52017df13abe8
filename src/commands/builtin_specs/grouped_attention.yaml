# Attention in which several query heads share a key and value head
inputs:
  - {name: q, dtype_set: [float32, float16, bfloat16], shape: [B, Heads, L, D]}
  - {name: k, dtype_set: [float32, float16, bfloat16], shape: [B, KvHeads, S, D]}
  - {name: v, dtype_set: [float32, float16, bfloat16], shape: [B, KvHeads, S, D]}
outputs:
  - {name: y, shape_rule: y.shape = q.shape, dtype_rule: y.dtype = q.dtype}
shape_constraints:
  symbols:
    B: {kind: dim, test_values: [1, 2]}
    Heads: {kind: dim, test_values: [2, 4, 6]}
    KvHeads: {kind: dim, test_values: [1, 2]}
    D: {kind: dim, test_values: [32, 64, 128]}
  global_constraints: [Heads % KvHeads == 0]
formula: |
  kv_head = np.arange(q.shape[1]) // (q.shape[1] // k.shape[1])
  scores = q @ k[:, kv_head].mT / math.sqrt(q.shape[-1])
  e = np.exp(scores - scores.max(axis=-1, keepdims=True))
  y = e / e.sum(axis=-1, keepdims=True) @ v[:, kv_head]
