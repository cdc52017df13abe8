# An int8 matrix product, with a scale for each row and each column
inputs:
  - {name: a, dtype: int8, shape: [M, K], test_values: "rng.integers(-128, 128, shape)"}
  - {name: b, dtype: int8, shape: [K, N], test_values: "rng.integers(-128, 128, shape)"}
  - {name: a_scale, dtype: float32, shape: [M], test_values: "rng.uniform(0.001, 0.02, shape)"}
  - {name: b_scale, dtype: float32, shape: [N], test_values: "rng.uniform(0.001, 0.02, shape)"}
outputs:
  - {name: c, shape_rule: "c.shape = (a.shape[0], b.shape[1])", dtype_rule: c.dtype = np.bfloat16}
formula: |
  total = a.astype(np.int32) @ b.astype(np.int32)
  c = total.astype(np.float32) * a_scale[:, None] * b_scale
