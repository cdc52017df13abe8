inputs:
  - {name: x, dtype: float32, shape: [M, N]}
  - {name: weight, dtype: float32, shape: [N]}
attributes:
  - {name: epsilon, type: float32, default: 1.0e-5}
outputs:
  - {name: y, shape_rule: y.shape = x.shape, dtype_rule: y.dtype = x.dtype}
formula: y = x / np.sqrt((x * x).mean(axis=-1, keepdims=True) + epsilon) * weight
