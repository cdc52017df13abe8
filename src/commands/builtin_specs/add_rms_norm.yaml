# Add a residual, then apply RMS norm; also return the sum
inputs:
  - {name: x, dtype_set: [float32, float16, bfloat16], shape: [M, N]}
  - {name: residual, dtype_set: [float32, float16, bfloat16], shape: [M, N]}
  - {name: weight, dtype_set: [float32, float16, bfloat16], shape: [N]}
attributes:
  - {name: eps, type: float32, default: 1.0e-6, test_values: [1.0e-6, 1.0e-5]}
outputs:
  - {name: y, shape_rule: y.shape = x.shape, dtype_rule: y.dtype = x.dtype}
  - {name: total, shape_rule: total.shape = x.shape, dtype_rule: total.dtype = x.dtype}
formula: |
  total = x + residual
  y = total / np.sqrt((total * total).mean(axis=-1, keepdims=True) + eps) * weight
