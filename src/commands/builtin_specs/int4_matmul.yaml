# A matrix product with packed 4-bit weights, scaled in groups
inputs:
  - {name: x, dtype_set: [float16, bfloat16], shape: [M, K]}
  # A byte holds two weights of a row, the first in its low bits. Each is stored with 8 added.
  - {name: packed, dtype: uint8, shape: [N, Bytes]}
  - {name: scales, dtype_set: [float16, bfloat16], shape: [N, Groups], test_values: "rng.uniform(0.005, 0.05, shape)"}
attributes:
  - {name: group_size, type: int64, default: 128, test_values: [32, 64, 128]}
outputs:
  - {name: y, shape_rule: "y.shape = (x.shape[0], packed.shape[0])", dtype_rule: y.dtype = x.dtype}
shape_constraints:
  global_constraints: [K % group_size == 0, Bytes == K // 2, Groups == K // group_size]
formula: |
  codes = np.stack([packed & 15, packed >> 4], axis=-1).reshape(len(packed), -1)
  weight = (codes.astype(x.dtype) - 8) * np.repeat(scales, group_size, axis=1)
  y = x @ weight.T
