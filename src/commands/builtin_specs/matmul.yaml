# The product of two matrices
inputs:
  - {name: a, dtype_set: [float32, float16, bfloat16], shape: [M, K]}
  - {name: b, dtype_set: [float32, float16, bfloat16], shape: [K, N]}
outputs:
  - {name: c, shape_rule: "c.shape = (a.shape[0], b.shape[1])", dtype_rule: c.dtype = a.dtype}
formula: c = a @ b
