# Scaled dot-product attention, with no mask
inputs:
  - {name: q, dtype_set: [float32, float16, bfloat16], shape: [B, Heads, L, D]}
  - {name: k, dtype_set: [float32, float16, bfloat16], shape: [B, Heads, S, D]}
  - {name: v, dtype_set: [float32, float16, bfloat16], shape: [B, Heads, S, D]}
outputs:
  - {name: y, shape_rule: y.shape = q.shape, dtype_rule: y.dtype = q.dtype}
shape_constraints:
  symbols:
    B: {kind: dim, test_values: [1, 2]}
    Heads: {kind: dim, test_values: [1, 2, 3]}
    D: {kind: dim, test_values: [32, 64, 128]}
formula: |
  scores = q @ k.mT / math.sqrt(q.shape[-1])
  e = np.exp(scores - scores.max(axis=-1, keepdims=True))
  y = e / e.sum(axis=-1, keepdims=True) @ v
