# The logarithm of the softmax of each row
inputs:
  - {name: x, dtype_set: [float32, float16, bfloat16], shape: [M, N]}
outputs:
  - {name: y, shape_rule: y.shape = x.shape, dtype_rule: y.dtype = x.dtype}
formula: |
  shifted = x - x.max(axis=-1, keepdims=True)
  y = shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
