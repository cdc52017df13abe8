# Turn each row into probabilities that sum to 1
inputs:
  - {name: x, dtype_set: [float32, float16, bfloat16], shape: [M, N]}
outputs:
  - {name: y, shape_rule: y.shape = x.shape, dtype_rule: y.dtype = x.dtype}
formula: |
  e = np.exp(x - x.max(axis=-1, keepdims=True))
  y = e / e.sum(axis=-1, keepdims=True)
