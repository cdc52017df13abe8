# The gated recurrence h[t] = gate[t] * h[t - 1] + x[t], from 0
inputs:
  - {name: x, dtype_set: [float32, float16, bfloat16], shape: [B, T, D]}
  - {name: gate, dtype_set: [float32, float16, bfloat16], shape: [B, T, D], test_values: "rng.uniform(0.5, 1, shape)"}
outputs:
  - {name: h, shape_rule: h.shape = x.shape, dtype_rule: h.dtype = x.dtype}
shape_constraints:
  symbols:
    T: {kind: dim, range: [1, 2048]}  # The formula loops over T.
formula: |
  states = [x[:, 0]]
  for t in range(1, x.shape[1]):
      states.append(gate[:, t] * states[-1] + x[:, t])
  h = np.stack(states, axis=1)
