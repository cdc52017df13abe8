# Normalize each group of an image's channels, then scale and shift
inputs:
  - {name: x, dtype_set: [float32, float16, bfloat16], shape: [B, C, H, W]}
  - {name: weight, dtype_set: [float32, float16, bfloat16], shape: [C]}
  - {name: bias, dtype_set: [float32, float16, bfloat16], shape: [C]}
attributes:
  - {name: groups, type: int64, default: 32, test_values: [1, 2, 8, 32]}
  - {name: eps, type: float32, default: 1.0e-5, test_values: [1.0e-5, 1.0e-6]}
outputs:
  - {name: y, shape_rule: y.shape = x.shape, dtype_rule: y.dtype = x.dtype}
shape_constraints:
  global_constraints: [C % groups == 0]
formula: |
  grouped = x.reshape(x.shape[0], groups, -1)
  centered = grouped - grouped.mean(axis=-1, keepdims=True)
  variance = (centered * centered).mean(axis=-1, keepdims=True)
  normal = (centered / np.sqrt(variance + eps)).reshape(x.shape)
  y = normal * weight[:, None, None] + bias[:, None, None]
