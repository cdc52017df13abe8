inputs:
  - {name: x, dtype: float32, shape: [M, N]}
outputs:
  - {name: y, shape_rule: y.shape = x.shape, dtype_rule: y.dtype = x.dtype}
formula: |
  e = np.exp(x - x.max(axis=-1, keepdims=True))
  y = e / e.sum(axis=-1, keepdims=True)
