# Quantize to float8 (e4m3), with one scale for each 128 values
inputs:
  - {name: x, dtype_set: [float32, float16, bfloat16], shape: [M, N]}
outputs:
  - {name: y, shape_rule: y.shape = x.shape, dtype_rule: y.dtype = np.float8_e4m3fn}
  - {name: scale, shape_rule: "scale.shape = (x.shape[0], x.shape[1] // 128)", dtype_rule: scale.dtype = np.float32}
shape_constraints:
  global_constraints: [N % 128 == 0]
formula: |
  blocks = x.astype(np.float32).reshape(x.shape[0], -1, 128)
  scale = np.maximum(np.abs(blocks).max(axis=-1), 1e-10) / 448  # 448 is the largest float8_e4m3fn.
  y = np.clip(blocks / scale[..., None], -448, 448).reshape(x.shape).astype(np.float8_e4m3fn)
