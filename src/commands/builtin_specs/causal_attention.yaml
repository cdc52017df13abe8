# Attention in which a token sees only itself and earlier tokens
inputs:
  - {name: q, dtype_set: [float32, float16, bfloat16], shape: [B, Heads, L, D]}
  - {name: k, dtype_set: [float32, float16, bfloat16], shape: [B, Heads, L, D]}
  - {name: v, dtype_set: [float32, float16, bfloat16], shape: [B, Heads, L, D]}
outputs:
  - {name: y, shape_rule: y.shape = q.shape, dtype_rule: y.dtype = q.dtype}
shape_constraints:
  symbols:
    B: {kind: dim, test_values: [1, 2]}
    Heads: {kind: dim, test_values: [1, 2, 3]}
    L: {kind: dim, range: [1, 512]}  # The formula holds L * L scores for each head.
    D: {kind: dim, test_values: [32, 64, 128]}
formula: |
  visible = np.tri(q.shape[2], dtype=bool)
  scores = np.where(visible, q @ k.mT / math.sqrt(q.shape[-1]), -np.inf)
  e = np.exp(scores - scores.max(axis=-1, keepdims=True))
  y = e / e.sum(axis=-1, keepdims=True) @ v
