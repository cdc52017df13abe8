# Quantize to int8, with one symmetric scale for each row
inputs:
  - {name: x, dtype_set: [float32, float16, bfloat16], shape: [M, N]}
outputs:
  - {name: y, shape_rule: y.shape = x.shape, dtype_rule: y.dtype = np.int8}
  - {name: scale, shape_rule: "scale.shape = x.shape[:1]", dtype_rule: scale.dtype = np.float32}
formula: |
  wide = x.astype(np.float32)
  scale = np.maximum(np.abs(wide).max(axis=-1), 1e-10) / 127  # A row of zeros must not divide by 0.
  y = np.clip(np.rint(wide / scale[:, None]), -127, 127).astype(np.int8)
