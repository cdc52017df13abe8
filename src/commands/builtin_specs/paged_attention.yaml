# Attention of one new token per sequence over a paged KV cache
inputs:
  - {name: q, dtype_set: [float32, float16, bfloat16], shape: [B, Heads, D]}
  - {name: k_cache, dtype_set: [float32, float16, bfloat16], shape: [Pages, PageSize, Heads, D]}
  - {name: v_cache, dtype_set: [float32, float16, bfloat16], shape: [Pages, PageSize, Heads, D]}
  - {name: page_table, dtype: int32, shape: [B, MaxPages], test_values: "rng.integers(0, Pages, shape)"}
  - {name: lengths, dtype: int32, shape: [B], test_values: "rng.integers(1, MaxPages * PageSize + 1, shape)"}
outputs:
  - {name: y, shape_rule: y.shape = q.shape, dtype_rule: y.dtype = q.dtype}
shape_constraints:
  symbols:
    B: {kind: dim, test_values: [1, 2, 5]}
    Heads: {kind: dim, test_values: [1, 2, 4]}
    D: {kind: dim, test_values: [64, 128]}
    PageSize: {kind: dim, test_values: [16, 32]}
    MaxPages: {kind: dim, range: [1, 20]}
formula: |
  y = np.zeros_like(q)
  for b in range(len(q)):
      k = k_cache[page_table[b]].reshape(-1, *q.shape[1:])[:lengths[b]]
      v = v_cache[page_table[b]].reshape(-1, *q.shape[1:])[:lengths[b]]
      scores = np.einsum("hd,shd->hs", q[b], k) / math.sqrt(q.shape[-1])
      e = np.exp(scores - scores.max(axis=-1, keepdims=True))
      y[b] = np.einsum("hs,shd->hd", e / e.sum(axis=-1, keepdims=True), v)
