# SiLU of a gate, times a second tensor
inputs:
  - {name: gate, dtype_set: [float32, float16, bfloat16], shape: [M, N]}
  - {name: up, dtype_set: [float32, float16, bfloat16], shape: [M, N]}
outputs:
  - {name: y, shape_rule: y.shape = gate.shape, dtype_rule: y.dtype = gate.dtype}
formula: y = gate / (1 + np.exp(-gate)) * up
