# GELU of a gate, in its tanh form, times a second tensor
inputs:
  - {name: gate, dtype_set: [float32, float16, bfloat16], shape: [M, N]}
  - {name: up, dtype_set: [float32, float16, bfloat16], shape: [M, N]}
outputs:
  - {name: y, shape_rule: y.shape = gate.shape, dtype_rule: y.dtype = gate.dtype}
formula: |
  inner = math.sqrt(2 / math.pi) * (gate + 0.044715 * gate**3)
  y = 0.5 * gate * (1 + np.tanh(inner)) * up
