# Give each row mean 0 and variance 1, then a weight and a bias
inputs:
  - {name: x, dtype_set: [float32, float16, bfloat16], shape: [M, N]}
  - {name: weight, dtype_set: [float32, float16, bfloat16], shape: [N]}
  - {name: bias, dtype_set: [float32, float16, bfloat16], shape: [N]}
attributes:
  - {name: eps, type: float32, default: 1.0e-5, test_values: [1.0e-5, 1.0e-6]}
outputs:
  - {name: y, shape_rule: y.shape = x.shape, dtype_rule: y.dtype = x.dtype}
formula: |
  centered = x - x.mean(axis=-1, keepdims=True)
  variance = (centered * centered).mean(axis=-1, keepdims=True)
  y = centered / np.sqrt(variance + eps) * weight + bias
