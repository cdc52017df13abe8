# The running sum along each row
inputs:
  - {name: x, dtype_set: [float32, float16, bfloat16], shape: [M, N]}
outputs:
  - {name: y, shape_rule: y.shape = x.shape, dtype_rule: y.dtype = x.dtype}
formula: y = np.cumsum(x, axis=-1)
