# The GELU activation, exact or in its tanh form
inputs:
  - {name: x, dtype_set: [float32, float16, bfloat16], shape: [M, N]}
attributes:
  - {name: approximate, type: string, default: none, machine_constraint: {kind: enum_in, values: [none, tanh]}}
outputs:
  - {name: y, shape_rule: y.shape = x.shape, dtype_rule: y.dtype = x.dtype}
formula: |
  if approximate == "tanh":
      y = 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
  else:
      y = 0.5 * x * (1 + np.erf(x / math.sqrt(2)))
