# Rotary position embedding: rotate the two halves of each head
inputs:
  - {name: x, dtype_set: [float32, float16, bfloat16], shape: [T, Heads, D]}
  # One row for each token, and one column for each pair that is rotated.
  - {name: cos, dtype: float32, shape: [T, Half], test_values: "np.cos(rng.uniform(0, math.pi, shape))"}
  - {name: sin, dtype: float32, shape: [T, Half], test_values: "np.sqrt(1 - cos * cos) * rng.choice([-1, 1], shape)"}
outputs:
  - {name: y, shape_rule: y.shape = x.shape, dtype_rule: y.dtype = x.dtype}
shape_constraints:
  symbols:
    Heads: {kind: dim, test_values: [1, 3, 8]}
    Half: {kind: dim, test_values: [32, 40, 64]}
  global_constraints: [D == 2 * Half]
formula: |
  a, b = np.split(x, 2, axis=-1)
  c, s = cos[:, None], sin[:, None]
  y = np.concatenate([a * c - b * s, b * c + a * s], axis=-1)
